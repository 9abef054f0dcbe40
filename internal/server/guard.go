package server

import "github.com/acpmux/acpmux/internal/authority"

// guard runs act if the caller has the right. Every request passes here.
func (s *Server) guard(r *request, right authority.Right, act func() error) error {
	a := authority.Act{Right: right, Self: r.self}
	if r.target != nil {
		a.Target = r.target.Standing()
	}
	if err := authority.Decide(r.caller, a); err != nil {
		return err
	}
	return act()
}
