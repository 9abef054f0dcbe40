package session

import "github.com/acpmux/acpmux/protocol"

// heard is how far the agent of another session has been told of this one's turns.
type heard struct {
	By  string `json:"by"` // "" stands for the callers that run under no session
	Seq uint64 `json:"seq"`
}

var evHeard = define(protocol.KindHeard, func(st *state, _ stamp, e heard) { put(&st.Heard, e.By, e.Seq) })

// Hear moves a listener's mark forward to seq, and returns where it was.
func (s *Session) Hear(by string, seq uint64) (before uint64, err error) {
	err = s.update(func() error {
		if err := s.checkCursor(seq); err != nil {
			return err
		}
		if before = s.st.Heard[by]; seq > before {
			emit(s, evHeard, heard{by, seq})
		}
		return nil
	})
	return before, err
}
