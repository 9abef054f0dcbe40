package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/backend/kube"
	"github.com/acpmux/acpmux/internal/cloud/backend/qemu"
	"github.com/acpmux/acpmux/internal/cloud/exit"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/hostname"
)

// backends are the choices of --backend.
var backends = map[string]func(*data, guestFlags) (backend.Backend, error){"qemu": openQEMU, "kubernetes": openKube}

// guestFlags say what each guest gets.
type guestFlags struct {
	qemu.Options
	exit.Rules
	kube kube.Options
}

func (g *guestFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&g.Accel, "accel", "auto", "QEMU's accelerator: kvm, hvf, tcg, or auto to find out by a short boot")
	flags.IntVar(&g.MemoryMiB, "memory", 2048, "a new VM's memory, in `MiB`")
	flags.IntVar(&g.CPUs, "cpus", 2, "a new VM's processors")
	flags.DurationVar(&g.BootTimeout, "boot-timeout", 3*time.Minute, "give up on a guest whose daemon has not answered by then")
	flags.BoolVar(&g.Internet, "guest-internet", true, "let guests reach ports 80 and 443 of public addresses")
	flags.StringToStringVar(&g.Routes, "guest-route", nil, "let guests reach a private address under a name, as `NAME:PORT=HOST:PORT`")
}

func (g *guestFlags) check() error {
	if !slices.Contains([]string{"auto", "kvm", "hvf", "tcg"}, g.Accel) {
		return fmt.Errorf("--accel %q is not auto, kvm, hvf or tcg", g.Accel)
	}
	for from, to := range g.Routes {
		for _, end := range []string{from, to} {
			if _, err := hostname.ParseTarget(end); err != nil {
				return fmt.Errorf("--guest-route takes NAME:PORT=HOST:PORT: %w", err)
			}
		}
	}
	return nil
}

func openQEMU(d *data, g guestFlags) (backend.Backend, error) {
	self, err := os.Executable()
	if err = cmp.Or(g.check(), err); err != nil {
		return nil, err
	} else if err := home.Save(d.path(rulesFile), g.Rules); err != nil {
		return nil, err
	}
	g.Dir, g.Image, g.Exit = d.path("vms"), cmp.Or(g.Image, d.path("image")), []string{self, "exit", "--data", d.dir}
	return qemu.Open(g.Options)
}
