package session

import (
	"slices"

	"github.com/acpmux/acpmux/internal/policy"
	"github.com/acpmux/acpmux/protocol"
)

// judge says, under the lock, what the policy and the rules make of an action.
func (s *Session) judge(action policy.Action) policy.Verdict {
	set := &s.st.Settings
	verdict := policy.Decide(set.Policy, slices.Concat(s.m.config.Current().Rules, set.Rules), action, set.Cwd)
	if verdict.Effect == protocol.EffectAllow && s.st.Turn != nil && s.st.Turn.Held {
		verdict.Effect = protocol.EffectAsk
	}
	return verdict
}

// trusted reports whether a folder's own harness settings and hooks may load.
func (m *Manager) trusted(string) bool { return false }

// ownServers are the MCP servers that acpmux gives every agent.
func (m *Manager) ownServers(string) []protocol.Raw { return nil }
