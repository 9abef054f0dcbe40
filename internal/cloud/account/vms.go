package account

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/peer"
	"github.com/acpmux/acpmux/protocol"
)

// Tell says why something takes a while.
type Tell func(format string, args ...any)

func (a *Account) shown(vm api.VM) protocol.CloudVM {
	shown := protocol.CloudVM{ID: vm.ID, Name: vm.Name, Team: vm.Team, State: string(vm.State)}
	for name, id := range a.hosts() {
		if link, err := a.links.Get(name); id == vm.ID && err == nil && link.Cloud() {
			shown.Link = new(link.Info())
		}
	}
	return shown
}

// list also forgets the hosts whose VMs are gone.
func (a *Account) list(ctx context.Context) (*api.Client, []api.VM, error) {
	client, err := a.api()
	if err != nil {
		return nil, nil, err
	}
	before := slices.Collect(maps.Values(a.hosts()))
	vms, err := client.VMs(ctx)
	if err != nil {
		return nil, nil, failure(err)
	}
	return client, vms, a.detach(func(id string) bool {
		return slices.Contains(before, id) && !slices.ContainsFunc(vms, func(vm api.VM) bool { return vm.ID == id })
	})
}

// List returns the VMs that the account may use.
func (a *Account) List(ctx context.Context) (all []protocol.CloudVM, err error) {
	_, vms, err := a.list(ctx)
	for _, vm := range vms {
		all = append(all, a.shown(vm))
	}
	return all, err
}

// find takes a VM's name as a host here, its id, or its own name if no other VM has that.
func (a *Account) find(ctx context.Context, ref string) (*api.Client, api.VM, error) {
	client, vms, err := a.list(ctx)
	if err != nil {
		return nil, api.VM{}, err
	}
	host := a.hosts()[ref]
	vms = slices.DeleteFunc(vms, func(vm api.VM) bool { return vm.ID != host && (host != "" || (vm.ID != ref && vm.Name != ref)) })
	if len(vms) == 0 {
		return nil, api.VM{}, protocol.Errorf(protocol.ReasonNoPeer, "no host or Cloud VM %q; `acpmux host ls` and `acpmux cloud ls` list them", ref)
	} else if len(vms) == 1 {
		return client, vms[0], nil
	}
	var ids []string
	for _, vm := range vms {
		ids = append(ids, vm.ID)
	}
	return nil, api.VM{}, protocol.Errorf(protocol.ReasonAmbiguous, "%d VMs are called %s; choose one of %s", len(vms), ref, strings.Join(ids, ", "))
}

// Find describes one VM.
func (a *Account) Find(ctx context.Context, ref string) (protocol.CloudVM, error) {
	_, vm, err := a.find(ctx, ref)
	return a.shown(vm), err
}

// Link makes a VM a host, whether or not it is running.
func (a *Account) Link(ctx context.Context, ref string) (*peer.Link, error) {
	_, vm, err := a.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	return a.attach(vm)
}

// CheckNew refuses a name under which a new VM could not be a host here.
func (a *Account) CheckNew(name string) error {
	if _, err := a.api(); err != nil {
		return err
	} else if err := config.CheckHostName(name); err != nil {
		return protocol.Errorf(protocol.ReasonBadParams, "%v", err)
	} else if link, err := a.links.Get(name); err == nil && !link.Cloud() {
		return protocol.Errorf(protocol.ReasonNameTaken, "there is already a host called %s; give the VM another name", name)
	}
	return nil
}

// Create makes a VM and connects to it.
func (a *Account) Create(ctx context.Context, p protocol.CloudCreateParams, tell Tell) (none protocol.CloudVM, err error) {
	if err := a.CheckNew(p.Name); err != nil {
		return none, err
	}
	client, _, err := a.list(ctx)
	if err != nil {
		return none, err
	}
	tell("creating %s, and waiting for it to boot", p.Name)
	vm, err := client.CreateVM(ctx, api.NewVM{Name: p.Name, Team: p.Team})
	return a.connect(ctx, vm, err)
}

// Start starts a VM if it is not running, and connects to it.
func (a *Account) Start(ctx context.Context, ref string, tell Tell) (protocol.CloudVM, error) {
	client, vm, err := a.find(ctx, ref)
	if err == nil && vm.State != api.Running {
		tell("starting %s", vm.Name)
		vm, err = client.StartVM(ctx, vm.ID)
	}
	return a.connect(ctx, vm, err)
}

// Connect connects to a running VM.
func (a *Account) Connect(ctx context.Context, ref string) (protocol.CloudVM, error) {
	_, vm, err := a.find(ctx, ref)
	if err == nil && vm.State != api.Running {
		err = protocol.Errorf(protocol.ReasonCloud, "%s is %s; run `acpmux cloud start %[1]s`", vm.Name, vm.State)
	}
	return a.connect(ctx, vm, err)
}

func (a *Account) connect(ctx context.Context, vm api.VM, failed error) (protocol.CloudVM, error) {
	if failed != nil {
		return protocol.CloudVM{}, failure(failed)
	}
	link, err := a.attach(vm)
	// The first attempt to end may have begun before the VM was up.
	if err == nil && link.Connect(ctx) != nil {
		err = link.Connect(ctx)
	}
	return a.shown(vm), err
}

// Stop stops a VM. It stays a host, with its last known sessions.
func (a *Account) Stop(ctx context.Context, ref string) (protocol.CloudVM, error) {
	client, vm, err := a.find(ctx, ref)
	if err == nil {
		vm, err = client.StopVM(ctx, vm.ID)
	}
	// The gateway has cut the link, and a start that follows at once must not find it up.
	for range 100 {
		if link := a.shown(vm).Link; err != nil || link == nil || !link.Connected {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return a.shown(vm), failure(err)
}

// Remove deletes a VM.
func (a *Account) Remove(ctx context.Context, ref string) (protocol.CloudVM, error) {
	client, vm, err := a.find(ctx, ref)
	if err == nil {
		err = client.RemoveVM(ctx, vm.ID)
	}
	if err == nil {
		err = a.detach(func(id string) bool { return id == vm.ID })
	}
	vm.State = "removed"
	return a.shown(vm), failure(err)
}
