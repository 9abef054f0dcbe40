package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/records"
)

type vmPath struct {
	ID string `path:"id"`
}

func (s *Service) vmRoutes(a huma.API) {
	answer(a, "GET /api/vm", "list-vms", "List the VMs that the caller may use", s.vms)
	answer(a, "POST /api/vm", "create-vm", "Create a VM, and wait until its daemon answers", s.createVM)
	answer(a, "GET /api/vm/{id}", "get-vm", "Describe a VM", s.getVM)
	answer(a, "POST /api/vm/{id}/start", "start-vm", "Start a VM, and wait until its daemon answers", s.startVM)
	answer(a, "POST /api/vm/{id}/stop", "stop-vm", "Save a VM's memory and stop it", s.stopVM)
	withdraw(s, a, "DELETE /api/vm/{id}", "remove-vm", "Remove a VM and its disk", s.removeVM)
	answer(a, "POST /api/vm/{id}/attach-endpoint", "attach-endpoint", "Get a short-lived route to a running VM, and its vmKind", s.attach)
}

func (s *Service) vms(ctx context.Context, c records.Caller, _ *nothing) ([]api.VM, error) {
	near, err := s.DB.VMsNear(ctx, c.ID)
	usable := []api.VM{}
	for _, vm := range near {
		if accessTo(vm, c).Use {
			usable = append(usable, vm.VM)
		}
	}
	return usable, err
}

func (s *Service) getVM(ctx context.Context, c records.Caller, in *vmPath) (api.VM, error) {
	vm, _, err := s.vm(ctx, c, in.ID)
	return vm.VM, err
}

func (s *Service) createVM(ctx context.Context, c records.Caller, in *struct{ Body api.NewVM }) (api.VM, error) {
	if in.Body.Team != "" {
		if err := s.inTeam(ctx, c, in.Body.Team, false); err != nil {
			return api.VM{}, err
		}
	}
	id, err := s.Create(ctx, c.Account, in.Body)
	if err != nil {
		return api.VM{}, when(err, records.ErrConflict, huma.Error409Conflict("there is already a VM named "+in.Body.Name+"; choose another name"))
	}
	return s.getVM(ctx, c, &vmPath{id})
}

func (s *Service) startVM(ctx context.Context, c records.Caller, in *vmPath) (api.VM, error) {
	if vm, _, err := s.vm(ctx, c, in.ID); err != nil {
		return api.VM{}, err
	} else if vm.State == api.Lost || vm.State == api.Removing {
		return api.VM{}, huma.Error409Conflict(fmt.Sprintf("the VM is %s, so it can only be removed", vm.State))
	} else if err := s.Start(ctx, in.ID); err != nil {
		return api.VM{}, err
	}
	return s.getVM(ctx, c, in)
}

func (s *Service) stopVM(ctx context.Context, c records.Caller, in *vmPath) (api.VM, error) {
	if err := s.manage(ctx, c, in.ID); err != nil {
		return api.VM{}, err
	} else if err := s.Stop(ctx, in.ID); err != nil {
		return api.VM{}, err
	}
	s.Recheck(context.WithoutCancel(ctx))
	return s.getVM(ctx, c, in)
}

func (s *Service) removeVM(ctx context.Context, c records.Caller, in *vmPath) error {
	if err := s.manage(ctx, c, in.ID); err != nil {
		return err
	}
	return s.Remove(ctx, in.ID)
}

func notRunning(vm records.VM) error {
	return huma.Error409Conflict(fmt.Sprintf("the VM is %s; run `acpmux cloud start %s`", vm.State, vm.Name))
}

func (s *Service) attach(ctx context.Context, c records.Caller, in *vmPath) (api.Endpoint, error) {
	vm, access, err := s.vm(ctx, c, in.ID)
	if err != nil {
		return api.Endpoint{}, err
	} else if vm.State != api.Running {
		return api.Endpoint{}, notRunning(vm)
	}
	r := route{vm: vm.ID, account: c.ID, token: c.Token, expiresAt: time.Now().Add(s.RouteLife).UnixMilli()}
	e := api.Endpoint{URL: "ws" + strings.TrimPrefix(s.URL, "http") + "/gateway", Token: s.seal(r), ExpiresAt: r.expiresAt}
	if access.Kind != "" {
		e.VMKind = &access.Kind
	}
	return e, nil
}
