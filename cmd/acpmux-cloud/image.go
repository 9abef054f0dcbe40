package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/internal/cloud/image"
)

func imageCommand(d *data) *cobra.Command {
	r := image.Recipe{Progress: os.Stderr}
	var acpmux string
	cmd := &cobra.Command{
		Use: "image", Short: "Build the image that new VMs get", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if acpmux == "" {
				if acpmux, err = exec.LookPath("acpmux"); err != nil {
					return fmt.Errorf("%w; name the guest's with --acpmux", err)
				}
			}
			r.Dir, r.Programs = d.path("image"), append([]string{acpmux}, r.Programs...)
			if r.Cache, err = filepath.Abs(cmp.Or(r.Cache, r.Dir)); err != nil {
				return err
			} else if err := r.Build(cmd.Context()); err != nil {
				return err
			}
			fmt.Println(r.Dir)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&acpmux, "acpmux", "", "the guest's acpmux, a `FILE` built for linux/amd64 (default: the one on PATH)")
	flags.StringSliceVar(&r.Harnesses, "harness", nil, "install a harness with npm, as `NAME[@VERSION]`; may be repeated")
	flags.StringArrayVar(&r.Programs, "program", nil, "put a `FILE` on the guest's PATH; may be repeated")
	flags.StringVar(&r.Mirror, "mirror", "", "get Debian from a `URL` (default: Debian's own mirrors, with security updates)")
	flags.StringVar(&r.Cache, "cache", "", "keep the Debian root and the harnesses in `DIR`, which VMs then need (default: with the image)")
	return cmd
}
