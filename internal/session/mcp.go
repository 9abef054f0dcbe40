package session

import "github.com/acpmux/acpmux/protocol"

// ownServers are the MCP servers that acpmux gives every agent.
func (m *Manager) ownServers(string) []protocol.Raw { return nil }
