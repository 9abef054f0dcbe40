package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/backend/kube"
	"github.com/acpmux/acpmux/internal/home"
)

func registerKube(flags *pflag.FlagSet, o *kube.Options) {
	flags.StringVar(&o.Image, "kube-image", "", "on Kubernetes, the container `IMAGE` that new VMs get")
	flags.StringVar(&o.StorageClass, "kube-storage-class", "", "the storage `CLASS` of their disks (default: the cluster's)")
	flags.IntVar(&o.DiskGiB, "kube-disk", 40, "the size of their disks, in `GiB`")
	flags.StringVar(&o.KVM, "kube-kvm", "", "the extended `RESOURCE` that gives a pod /dev/kvm")
}

// placeTime is how long Kubernetes may take to find a node and a disk, and to pull the image.
const placeTime = 5 * time.Minute

func openKube(_ *data, g guestFlags) (backend.Backend, error) {
	o := g.kube
	if o.Image == "" {
		return nil, errors.New("the Kubernetes back end needs --kube-image")
	} else if err := g.check(); err != nil {
		return nil, err
	}
	o.Server, o.Account = net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")), kube.ServiceAccount
	o.MemoryMiB, o.CPUs, o.StartTimeout = g.MemoryMiB, g.CPUs, g.BootTimeout+placeTime
	o.Args = []string{"--accel=" + g.Accel, fmt.Sprint("--memory=", g.MemoryMiB), fmt.Sprint("--cpus=", g.CPUs), "--boot-timeout=" + g.BootTimeout.String(), fmt.Sprint("--guest-internet=", g.Internet)}
	for from, to := range g.Routes {
		o.Args = append(o.Args, "--guest-route="+from+"="+to)
	}
	return kube.Open(o)
}

// podCommand is what a VM's pod runs.
func podCommand(d *data) *cobra.Command {
	var g guestFlags
	cmd := &cobra.Command{
		Use: "pod", Short: "Run the VM of this pod", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var identity kube.Identity
			if err := home.Load(filepath.Join(kube.IdentityDir, kube.IdentityFile), &identity); err != nil {
				return err
			}
			g.Image = "/image"
			inner, err := openQEMU(d, g)
			if err != nil {
				return err
			}
			return kube.RunPod(cmd.Context(), inner, identity, d.path("vms", identity.Spec.ID, "machine.json"))
		},
	}
	g.register(cmd.Flags())
	return cmd
}
