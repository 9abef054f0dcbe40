package server

import (
	"os"
	"sync"

	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) harnesses(r *request, p protocol.HarnessParams) (result protocol.HarnessResult, err error) {
	env, err := s.environment(r, p.Env)
	if err != nil {
		return result, err
	}
	cfg := s.Config.Current()
	names, preferred := p.Names, ""
	if len(names) == 0 {
		names = catalog.Names(cfg)
	}
	if name, err := catalog.Default(cfg, env); err == nil {
		preferred = name
	}
	result.Harnesses = make([]protocol.HarnessInfo, len(names))
	var probes sync.WaitGroup
	defer probes.Wait()
	for i, name := range names {
		info := &result.Harnesses[i]
		info.Name, info.Default = name, name == preferred
		profile, err := catalog.Lookup(cfg, name)
		if protocol.ReasonOf(err) == protocol.ReasonNoHarness {
			return result, err
		} else if err == nil {
			info.Kind = profile.Kind
			info.Path, err = profile.Find(env)
		}
		if err != nil {
			info.Problem = err.Error()
		} else if p.Probe {
			probes.Go(func() {
				if err := s.probe(r, name, p.Env); err != nil {
					info.Problem = err.Error()
				}
			})
		}
	}
	return result, nil
}

// probe opens a conversation with a harness, in an empty folder, and leaves nothing behind.
func (s *Server) probe(r *request, harness string, env map[string]string) error {
	folder, err := os.MkdirTemp("", "acpmux-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it is only a temporary folder
	probed, err := s.launch(r, session.Spec{Cwd: folder, Start: protocol.Start{Harness: harness, Policy: protocol.PolicyAsk, Env: env, Ephemeral: true}})
	if err != nil {
		return err
	}
	return s.Sessions.Remove(probed)
}
