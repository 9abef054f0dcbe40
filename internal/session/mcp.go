package session

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/proc"
	"github.com/acpmux/acpmux/protocol"
)

// envOwnServer marks the process of our MCP server, which a harness may start as late as it likes.
const envOwnServer = "ACPMUX_OWN_SERVER"

func isOwnServer(pid int) bool {
	env, _ := proc.Environ(pid) // one that cannot be read is not ours
	return env[envOwnServer] != ""
}

// ownServers are the MCP servers that acpmux adds to those of a launch, whose Env must be complete.
func (m *Manager) ownServers(profile *catalog.Profile, launch *harness.Launch) []protocol.Raw {
	if profile.Dialect.MCPNeedsTrust && !launch.Trusted {
		return nil // it would not be started, and the person would be warned of a server that they never named
	}
	name := "acpmux"
	taken := func(server protocol.Raw) bool { return gjson.GetBytes(server, "name").Str == name }
	for n := 2; slices.ContainsFunc(launch.McpServers, taken); n++ {
		name = "acpmux" + strconv.Itoa(n)
	}
	// Some harnesses give a server none of their own environment.
	env := []harness.Object{{"name": envOwnServer, "value": "1"}}
	for _, variable := range []string{protocol.EnvSocket, protocol.EnvHome} {
		if value := launch.Env[variable]; value != "" {
			env = append(env, harness.Object{"name": variable, "value": value})
		}
	}
	return []protocol.Raw{jsonrpc.Marshal(harness.Object{"name": name, "command": m.executable, "args": []string{"mcp"}, "env": env})}
}
