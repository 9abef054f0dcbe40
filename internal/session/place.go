package session

import (
	"errors"

	"github.com/acpmux/acpmux/protocol"
)

// Placer decides whether the next agent of a session that a link started is
// confined, and its policy. Chosen is the last one that was named, if any.
type Placer func(mayRelease bool, chosen protocol.Policy) (sandbox bool, policy protocol.Policy)

// Place decides that again. What tightens holds at once, for the session's
// helpers too; what relaxes waits until it has no agent. With atSpawn both wait.
// Machine names whose word it is.
func (s *Session) Place(atSpawn bool, machine string, place Placer) error {
	changed := false
	err := s.do(func() {
		set, live := &s.st.Settings, s.st.Agent.usable() || s.starting != nil
		sandbox, policy := place(!s.st.Origin.Pinned, set.Chosen)
		if live || len(s.st.Origin.Above) > 0 { // a helper has no more than its parent gave it
			if sandbox = sandbox || set.sandboxed(); !policy.Within(set.Policy) {
				policy = set.Policy
			}
		}
		if changed = (sandbox != set.sandboxed() || policy != set.Policy) && (!live || !atSpawn); changed {
			emit(s, evSettings, settings{Sandbox: &sandbox, Policy: policy})
		}
		if !set.sandboxed() && machine != "" && machine != set.ReleasedBy {
			emit(s, evSettings, settings{ReleasedBy: machine})
		}
	})
	if err != nil || !changed {
		return err
	}
	return s.m.narrowHelpers(s)
}

// Recall puts the sessions that some machines' word let out back in the sandbox, and ends their agents.
func (m *Manager) Recall(picks func(releasedBy string) bool, place Placer) error {
	var errs []error
	for _, s := range m.All() {
		if !s.Standing().Released() || !picks(s.releasedBy()) {
			continue
		} else if err := s.Place(false, "", place); err != nil && !errors.Is(err, errRemoved) {
			// Even on a full disk it must not go on.
			s.mu.Lock()
			if errs = append(errs, err); s.agent != nil {
				s.agent.end()
			}
			s.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}

func (s *Session) releasedBy() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.st.Settings.ReleasedBy
}
