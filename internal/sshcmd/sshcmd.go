// Package sshcmd runs scripts on a host through the user's own ssh, so that
// their config, jump hosts and agent all work.
package sshcmd

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"time"
)

// Greeting ends the line with which `acpmux remote serve` starts. What a login prints before it is not ours.
const Greeting = "acpmux-link-1"

// Installed is where `acpmux host setup` puts the binary, as a script names it.
const Installed = `"$HOME/.acpmux/bin/acpmux"`

// Acpmux is a script that runs the host's acpmux with arguments that need no quoting.
func Acpmux(args string) string {
	return "if [ -x " + Installed + " ]; then exec " + Installed + " " + args + "; fi; exec acpmux " + args
}

// Command prepares a one-line sh script to run on the host of an ssh:// URL that config.CheckPeer has passed.
func Command(ctx context.Context, address, script string, options ...string) *exec.Cmd {
	u, _ := url.Parse(address)
	// The far machine is not trusted, so it gets none of what the user's config may forward to it.
	args := []string{"-T", "-a", "-x", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o", "ConnectTimeout=15"}
	if args = append(args, options...); u.Port() != "" {
		args = append(args, "-p", u.Port())
	}
	if u.User != nil {
		args = append(args, "-l", u.User.Username())
	}
	// The login shell may be any, so the script goes to sh in quotes that all of them read alike.
	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", u.Hostname(), "sh -c '"+strings.ReplaceAll(script, "'", `'"'"'`)+"'")...)
	cmd.WaitDelay = time.Second // a master connection may keep its stderr
	return cmd
}

// Unattended is Command where nobody can type a password or accept a host's key.
func Unattended(ctx context.Context, address, script string) *exec.Cmd {
	return Command(ctx, address, script, "-o", "BatchMode=yes")
}

// Explain says why ssh ended, from its exit and the end of its stderr.
func Explain(host string, ended error, said string) error {
	said = strings.Join(strings.Fields(said), " ")
	exit, _ := errors.AsType[*exec.ExitError](ended)
	switch {
	case exit != nil && exit.ExitCode() == 127:
		return fmt.Errorf("acpmux is not installed there (run `acpmux host setup %s`)", host)
	case said != "":
		return fmt.Errorf("ssh ended: %s", said)
	case ended != nil:
		return fmt.Errorf("ssh ended: %w", ended)
	}
	return errors.New("its daemon closed the connection")
}
