// Command acpmux runs coding agents as named sessions that outlive the terminal.
package main

import (
	"os"

	"github.com/acpmux/acpmux/internal/cli"
	"github.com/acpmux/acpmux/internal/daemon"
	"github.com/acpmux/acpmux/internal/harness/shell"
	"github.com/acpmux/acpmux/internal/keeper"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == keeper.LaunchCommand {
		_ = keeper.Launch() // it returns only on failure, which it has told the keeper
		os.Exit(127)
	}
	os.Exit(cli.Main(os.Args[1:], cli.Services{
		Daemon:     daemon.Run,
		Keeper:     keeper.Run,
		ShellAgent: func() error { return shell.Serve(os.Stdin, os.Stdout) },
	}))
}
