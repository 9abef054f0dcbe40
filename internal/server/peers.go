package server

import (
	"cmp"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/peer"
	"github.com/acpmux/acpmux/protocol"
)

// hosts returns the links that the caller may know of. Another machine is told only of this one.
func (r *request) hosts() []*peer.Link {
	if !authority.SeesAll(r.caller, r.self) || r.caller.Linked() {
		return nil
	}
	return r.conn.server.links.All()
}

func (r *request) peerInfos() (all []protocol.PeerInfo) {
	for _, link := range r.hosts() {
		info := link.Info()
		if !r.caller.Owner() {
			info.URL = ""
		}
		all = append(all, info)
	}
	return all
}

func (s *Server) peers(r *request, _ protocol.Empty) (protocol.PeersResult, error) {
	return protocol.PeersResult{Peers: r.peerInfos()}, nil
}

func peerOf(p protocol.PeerParams) (config.Peer, error) {
	made := config.Peer{URL: p.URL, Token: p.Token, PeerToken: p.PeerToken}
	if err := config.CheckPeer(p.Name, made); err != nil {
		return made, protocol.Errorf(protocol.ReasonBadParams, "host %s: %v", p.Name, err)
	}
	return made, nil
}

// savePeer changes what config.json says of a host, and puts that in force.
func (s *Server) savePeer(name string, change func(old config.Peer, saved bool) (any, error)) error {
	defer s.turns.enter("peers")()
	if link, err := s.links.Get(name); err == nil && link.Info().Leased {
		return protocol.Errorf(protocol.ReasonNameTaken, "%s is leased, not saved; it goes when the command that connected it ends", name)
	} else if err == nil && link.Cloud() {
		return protocol.Errorf(protocol.ReasonNameTaken, "%s is a Cloud VM; use `acpmux cloud`", name)
	} else if err := s.Config.Reload(); err != nil {
		return err
	}
	old, saved := s.Config.Current().Peers[name]
	value, err := change(old, saved)
	if err == nil {
		err = s.Config.Set(value, "peers", name)
	}
	_ = s.apply() // a listener that is down is no fault of this request's
	return err
}

func errNotSaved(name string) error {
	return protocol.Errorf(protocol.ReasonNoPeer, "no saved host %q; `acpmux host ls` lists them", name)
}

func (s *Server) addPeer(r *request, p protocol.PeerParams) (info protocol.PeerInfo, err error) {
	added, err := peerOf(p)
	if err == nil {
		err = s.savePeer(p.Name, func(old config.Peer, _ bool) (any, error) {
			added.VMBoundary = old.VMBoundary && old.URL == added.URL
			return added, nil
		})
	}
	return s.peerInfo(r, p.Name, p.Wait, err)
}

func (s *Server) peerInfo(r *request, name string, wait bool, failed error) (protocol.PeerInfo, error) {
	link, err := s.links.Get(name)
	if failed != nil || err != nil {
		return protocol.PeerInfo{}, cmp.Or(failed, err)
	} else if wait {
		_ = link.Connect(r.ctx) // Info has the problem
	}
	return link.Info(), nil
}

func (s *Server) setPeer(r *request, p protocol.PeerSetParams) (protocol.PeerInfo, error) {
	return s.peerInfo(r, p.Name, false, s.savePeer(p.Name, func(old config.Peer, saved bool) (any, error) {
		if old.VMBoundary = p.VMBoundary; !saved {
			return nil, errNotSaved(p.Name)
		}
		return old, nil
	}))
}

func (s *Server) removePeer(_ *request, p protocol.PeerRef) (protocol.Empty, error) {
	return protocol.Empty{}, s.savePeer(p.Name, func(_ config.Peer, saved bool) (any, error) {
		if !saved {
			return nil, errNotSaved(p.Name)
		}
		return nil, nil
	})
}

func (s *Server) leasePeer(r *request, p protocol.LeaseParams) (info protocol.PeerInfo, err error) {
	leased, err := peerOf(p.PeerParams)
	if err != nil {
		return info, err
	}
	leased.VMBoundary = string(p.VMBoundary) == "true"
	link, end, err := s.links.Lease(p.Name, leased)
	if err != nil {
		return info, err
	}
	r.conn.onLeave(end)
	if p.Wait {
		if err := link.Connect(r.ctx); err != nil {
			end()
			return info, err
		}
	}
	return link.Info(), nil
}
