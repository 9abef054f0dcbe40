// Package fleet keeps the records of VMs and the back end in step.
//
// What is about to be done is recorded first, so that Reconcile can finish it after a crash.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/records"
)

// The refusals.
var (
	ErrQuota = errors.New("quota reached")
	ErrFull  = errors.New("the server is full")
)

// Failure is the back end's error, which is for the caller to read.
type Failure struct{ error }

func failure(err error) error {
	if err == nil {
		return nil
	}
	return Failure{err}
}

// Fleet is all of a server's VMs.
type Fleet struct {
	DB         *records.DB
	Backend    backend.Backend
	MaxRunning int

	admitting sync.Mutex // makes a count and the record that it admits one step

	mu   sync.Mutex
	busy map[string]chan struct{} // by VM; closed when it is free
}

// PeerToken returns the key to one guest's daemon.
func (f *Fleet) PeerToken(id string) string { return f.DB.Sign("peer token", id) }

// tryHold takes a VM's turn, or returns what to wait for.
func (f *Fleet) tryHold(id string) (release func(), wait chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if wait = f.busy[id]; wait != nil {
		return nil, wait
	} else if f.busy == nil {
		f.busy = map[string]chan struct{}{}
	}
	f.busy[id] = make(chan struct{})
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		close(f.busy[id])
		delete(f.busy, id)
	}, nil
}

// with runs work in a VM's turn. Once it has begun, the caller's leaving does not stop it.
func (f *Fleet) with(ctx context.Context, id string, work func(context.Context) error) error {
	release, wait := f.tryHold(id)
	for ; wait != nil; release, wait = f.tryHold(id) {
		select {
		case <-wait:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer release()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxWork)
	defer cancel()
	return work(ctx)
}

const maxWork = 30 * time.Minute

// admit runs record if there is room for one more running VM.
func (f *Fleet) admit(ctx context.Context, record func() error) error {
	f.admitting.Lock()
	defer f.admitting.Unlock()
	if n, err := f.DB.Count(ctx, api.Creating, api.Starting, api.Running, api.Stopping); err != nil {
		return err
	} else if n >= f.MaxRunning {
		return fmt.Errorf("%w: it runs at most %d VMs; stop one, or ask its operator to raise --max-running", ErrFull, f.MaxRunning)
	}
	return record()
}

// Create makes and boots a VM, or leaves nothing.
func (f *Fleet) Create(ctx context.Context, by api.Account, vm api.NewVM) (string, error) {
	spec := backend.Spec{ID: records.NewVMID(), Hostname: vm.Name, Kind: api.KindOwner}
	if spec.PeerToken = f.PeerToken(spec.ID); vm.Team != "" {
		spec.Kind = api.KindTeam
	}
	return spec.ID, f.with(ctx, spec.ID, func(ctx context.Context) error {
		err := f.admit(ctx, func() error {
			if n, err := f.DB.Created(ctx, by.ID); err != nil {
				return err
			} else if n >= by.MaxVMs {
				return fmt.Errorf("%w: %s may have %d VMs; remove one, or ask an admin for more", ErrQuota, by.Name, by.MaxVMs)
			}
			return f.DB.AddVM(ctx, records.VM{VM: api.VM{ID: spec.ID, Name: vm.Name, Team: vm.Team, State: api.Creating}, CreatorID: by.ID})
		})
		if err != nil {
			return err
		} else if err = f.Backend.Create(ctx, spec); err == nil {
			err = f.Backend.Start(ctx, spec.ID)
		}
		if err != nil {
			return errors.Join(failure(err), f.remove(ctx, spec.ID))
		}
		return f.DB.SetState(ctx, spec.ID, api.Running, "")
	})
}

// Start returns once the VM's daemon answers.
func (f *Fleet) Start(ctx context.Context, id string) error {
	return f.with(ctx, id, func(ctx context.Context) error {
		vm, err := f.DB.VM(ctx, "", id)
		if err == nil && vm.State != api.Running {
			err = f.admit(ctx, func() error { return f.DB.SetState(ctx, id, api.Starting, "") })
		}
		if err != nil {
			return err
		}
		return f.start(ctx, id)
	})
}

func (f *Fleet) start(ctx context.Context, id string) error {
	if err := f.Backend.Start(ctx, id); err != nil {
		return errors.Join(failure(err), f.DB.SetState(ctx, id, api.Stopped, err.Error()))
	}
	return f.DB.SetState(ctx, id, api.Running, "")
}

// Stop stops a VM, and keeps it.
func (f *Fleet) Stop(ctx context.Context, id string) error {
	return f.with(ctx, id, func(ctx context.Context) error { return f.stop(ctx, id, "") })
}

func (f *Fleet) stop(ctx context.Context, id, why string) error {
	if err := f.DB.SetState(ctx, id, api.Stopping, why); err != nil {
		return err
	} else if err := f.Backend.Stop(ctx, id); err != nil {
		return errors.Join(failure(err), f.DB.SetState(ctx, id, api.Running, err.Error()))
	}
	return f.DB.SetState(ctx, id, api.Stopped, why)
}

// Remove removes a VM and its disk.
func (f *Fleet) Remove(ctx context.Context, id string) error {
	return f.with(ctx, id, func(ctx context.Context) error { return f.remove(ctx, id) })
}

func (f *Fleet) remove(ctx context.Context, id string) error {
	if err := f.DB.SetState(ctx, id, api.Removing, ""); err != nil {
		return err
	} else if err := f.Backend.Remove(ctx, id); err != nil {
		return failure(err)
	}
	return f.DB.RemoveVM(ctx, id)
}
