package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/internal/cloud/exit"
	"github.com/acpmux/acpmux/internal/home"
)

const (
	rulesFile = "exit.json"
	maxExits  = 256 // for each guest
)

// exitCommand is what QEMU runs for each connection that a guest makes, so that guests keep their network while the server is down.
func exitCommand(d *data) *cobra.Command {
	return &cobra.Command{
		Use: "exit SLOTS", Short: "Serve one of a guest's connections on stdio", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			slots, err := os.OpenFile(args[0], os.O_CREATE|os.O_RDWR, 0o600)
			if err != nil {
				return err
			}
			defer slots.Close()
			var rules exit.Rules
			if err := home.Load(d.path(rulesFile), &rules); err != nil {
				return err
			}
			// Each connection locks one byte of the guest's file.
			for slot := range int64(maxExits) {
				if syscall.FcntlFlock(slots.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: slot, Len: 1}) == nil {
					rules.Serve(cmd.Context(), os.Stdin, os.Stdout)
					return nil
				}
			}
			exit.Refuse(os.Stdout, fmt.Errorf("a guest may have %d connections open", maxExits))
			return nil
		},
	}
}
