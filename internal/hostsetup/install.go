package hostsetup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/version"
	"github.com/acpmux/acpmux/protocol"
)

// Install makes the binary at staged the acpmux of its folder, and restarts the
// daemon on it with the agents kept. If that is unhealthy, the old one is put back.
func Install(ctx context.Context, dir home.Dir, staged string, o Options) (report Report) {
	i := installer{Options: o, dir: dir, path: filepath.Join(filepath.Dir(staged), "acpmux")}
	if err := i.install(ctx, staged, &report); err != nil {
		report.Failure = err.Error()
	} else if !o.Update {
		report.Checks = append(report.Checks, i.examine(ctx)...)
	}
	return report
}

type installer struct {
	Options
	dir  home.Dir
	path string // of the installed binary
}

func (i installer) install(ctx context.Context, staged string, report *Report) error {
	if err := i.dir.Prepare(); err != nil {
		return err
	}
	lock, err := i.dir.Lock("install", false)
	if err != nil {
		return fmt.Errorf("%w; wait for the other setup or update to end", err)
	}
	defer lock.Close()
	report.Previous, _ = versionOf(ctx, i.path) // one that does not run is nothing to go back to
	if report.Version, err = versionOf(ctx, staged); err != nil {
		return fmt.Errorf("the new build does not run there, so nothing was changed: %w; check that it is acpmux, for that platform", err)
	} else if version.Older(report.Version, report.Previous) && !i.Downgrade {
		return fmt.Errorf("the build sent from here (%s) is older than the host's (%s), so nothing was changed; upgrade this machine, or give --downgrade", report.Version, report.Previous)
	}
	var before protocol.DaemonInfo
	old, hadUnit := i.path+".old", i.dir.HasUnit()
	if _ = os.Remove(old); report.Previous != "" {
		before, _ = run[protocol.DaemonInfo](ctx, i.path, "daemon", "start") // an update may be the cure for one that fails
		if err := os.Link(i.path, old); err != nil {
			return err
		}
		defer os.Remove(old) //nolint:errcheck // a rollback has moved it
	}
	if !i.Update {
		report.Checks = []Check{i.service(ctx, before)}
	}

	if err = i.swap(staged); err == nil {
		err = i.healthy(ctx, report.Version, before)
	}
	if err == nil {
		return nil
	} else if !hadUnit && i.dir.HasUnit() {
		err = errors.Join(err, i.removeUnit(ctx))
	}
	if report.Previous == "" {
		return fmt.Errorf("%s is installed, but unhealthy: %w", report.Version, err)
	}
	back := i.swap(old)
	if back == nil {
		back = i.healthy(ctx, report.Previous, before)
	}
	if back != nil {
		return fmt.Errorf("%s is unhealthy (%w), and so is %s after the rollback (%w); see %s there", report.Version, err, report.Previous, back, i.dir.Log())
	}
	return fmt.Errorf("%s is unhealthy, so it was rolled back to %s: %w", report.Version, report.Previous, err)
}

// swap puts a binary in place and stops the daemon. Links and the keeper start
// daemons too, so it holds their lock: whichever is next gets this binary.
func (i installer) swap(binary string) error {
	lock, err := i.dir.Lock(i.dir.Daemon().Name+"-start", true)
	if err != nil {
		return err
	}
	defer lock.Close()
	file, err := os.Open(binary)
	if err != nil {
		return err
	} else if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	} else if err := os.Rename(binary, i.path); err != nil {
		return err
	}
	return stopDaemon(i.dir)
}
