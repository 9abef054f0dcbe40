package fleet

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/records"
)

// Reconcile finishes work that was cut short, and makes the records say what the back end has.
// It passes over VMs that are being worked on.
func (f *Fleet) Reconcile(ctx context.Context) error {
	recorded, err := f.DB.AllVMs(ctx)
	if err != nil {
		return err
	}
	actual, err := f.Backend.List(ctx)
	if err != nil {
		return err
	}
	odd := map[string]bool{}
	for id := range actual {
		odd[id] = true
	}
	for _, vm := range recorded {
		odd[vm.ID] = vm.State != observed(actual, vm.ID)
	}
	var held []string
	for id, differs := range odd {
		if !differs {
			continue
		} else if release, _ := f.tryHold(id); release != nil {
			defer release()
			held = append(held, id)
		}
	}
	if len(held) == 0 {
		return nil
	}
	// Only what is read while a VM is held can be acted on.
	if actual, err = f.Backend.List(ctx); err != nil {
		return err
	}
	var repairs sync.WaitGroup
	defer repairs.Wait()
	for _, id := range held {
		repairs.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, maxWork)
			defer cancel()
			if err := f.repair(ctx, id, observed(actual, id)); err != nil {
				slog.Error("reconcile", "vm", id, "error", err)
			}
		})
	}
	return nil
}

func observed(actual map[string]bool, id string) api.State {
	if running, exists := actual[id]; !exists {
		return api.Lost
	} else if running {
		return api.Running
	}
	return api.Stopped
}

func (f *Fleet) repair(ctx context.Context, id string, is api.State) error {
	vm, err := f.DB.VM(ctx, "", id)
	switch unknown := errors.Is(err, records.ErrNotFound); {
	case unknown && is == api.Lost:
		return nil
	case unknown:
		// The database may have come from a backup, so the disk is kept.
		if err := f.DB.AddVM(ctx, records.VM{VM: api.VM{ID: id, Name: id, State: api.Stopping}}); err != nil {
			return err
		}
		return f.stop(ctx, id, "it was found with no record, so no account owns it")
	case err != nil || vm.State == is:
		return err
	case vm.State == api.Creating || vm.State == api.Removing:
		return f.remove(ctx, id)
	case is == api.Lost:
		return f.DB.SetState(ctx, id, api.Lost, "the back end no longer has it; restore its disk, or remove it")
	case vm.State == api.Starting:
		return f.start(ctx, id)
	case vm.State == api.Stopping:
		return f.stop(ctx, id, vm.Problem)
	case vm.State == api.Running:
		return f.stop(ctx, id, "it stopped by itself; start it again")
	}
	return f.DB.SetState(ctx, id, is, "")
}
