package server

import (
	"context"
	"fmt"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/peer"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) cloudLogin(r *request, p protocol.CloudLoginParams) (protocol.CloudAccount, error) {
	return s.cloud.Login(r.ctx, p)
}

func (s *Server) cloudList(r *request, _ protocol.Empty) (protocol.CloudVMs, error) {
	vms, err := s.cloud.List(r.ctx)
	return protocol.CloudVMs{VMs: vms}, err
}

func (s *Server) cloudCreate(r *request, p protocol.CloudCreateParams) (vm protocol.CloudVM, err error) {
	if !authority.Asks(r.caller, r.self) {
		return s.cloud.Create(r.ctx, p, r.tell)
	} else if err := s.cloud.CheckNew(p.Name); err != nil {
		return vm, err
	}
	text := fmt.Sprintf("create and start the Cloud VM %s", p.Name)
	if p.Team != "" {
		text += fmt.Sprintf(", for the team %q", p.Team)
	}
	err = s.askFirst(r, protocol.Ask{Host: p.Name, Params: jsonrpc.Marshal(p), Text: text}, "", &vm)
	return vm, err
}

func (s *Server) cloudStart(r *request, p protocol.CloudRef) (vm protocol.CloudVM, err error) {
	if !authority.Asks(r.caller, r.self) {
		return s.cloud.Start(r.ctx, p.VM, r.tell)
	} else if vm, err = s.cloud.Find(r.ctx, p.VM); err != nil {
		return vm, err
	}
	err = s.askFirst(r, protocol.Ask{Host: vm.ID, Params: jsonrpc.Marshal(p), Text: "start the Cloud VM " + vm.Name}, "", &vm)
	return vm, err
}

func (s *Server) cloudConnect(r *request, p protocol.CloudRef) (protocol.CloudVM, error) {
	return s.cloud.Connect(r.ctx, p.VM)
}

func (s *Server) cloudStop(r *request, p protocol.CloudRef) (protocol.CloudVM, error) {
	return s.cloud.Stop(r.ctx, p.VM)
}

func (s *Server) cloudRemove(r *request, p protocol.CloudRef) (protocol.CloudVM, error) {
	return s.cloud.Remove(r.ctx, p.VM)
}

// startOn sends the person's own start, and first starts a Cloud VM that is not running.
func (s *Server) startOn(ctx context.Context, link *peer.Link, start peer.Request, wish loginWish, result any, tell func(string, ...any)) error {
	if link.Cloud() && !link.Info().Connected {
		if _, err := s.cloud.Start(ctx, link.Name(), tell); err != nil {
			return err
		}
	}
	return s.sendStart(ctx, link, start, wish, result)
}
