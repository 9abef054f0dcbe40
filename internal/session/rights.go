package session

import (
	"slices"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/policy"
	"github.com/acpmux/acpmux/protocol"
)

// standing is a copy of what the rules need to know of a session, which takes no lock to read.
type standing struct {
	authority.Standing
	seq uint64
}

// restate publishes the session's standing. It needs the lock.
func (s *Session) restate() {
	set := &s.st.Settings
	s.standing.Store(&standing{seq: s.st.SettingsSeq, Standing: authority.Standing{
		ID: s.id, Name: set.Name, Cwd: set.Cwd, Policy: set.Policy, Rules: set.Rules,
		Sandboxed: set.sandboxed(), AllowHosts: set.AllowHosts, Linked: s.st.Origin.Linked, Above: s.st.Origin.Above,
	}})
	s.m.standings.Store(s.id, s.Standing())
}

// Standing returns what the rules of authority need to know of the session. It must not be changed.
func (s *Session) Standing() *authority.Standing { return &s.standing.Load().Standing }

// Standing returns that of the session with an id, or nil. It takes no lock.
func (m *Manager) Standing(id string) *authority.Standing {
	found, _ := m.standings.Load(id)
	standing, _ := found.(*authority.Standing)
	return standing
}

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

func (s *Session) audit(protocol.PermissionRequest, protocol.Decision) {}
