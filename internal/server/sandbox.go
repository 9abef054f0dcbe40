package server

import "github.com/acpmux/acpmux/protocol"

func (s *Server) sandboxDoor(r *request, _ protocol.Ref) (protocol.DoorResult, error) {
	door, err := r.target.Door()
	return protocol.DoorResult{Socket: string(door)}, err
}

func (s *Server) sandboxHosts(r *request, p protocol.HostsParams) (protocol.HostsResult, error) {
	return r.target.Hosts(p.Remove)
}
