package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/hostsetup"
	"github.com/acpmux/acpmux/internal/proc"
	"github.com/acpmux/acpmux/protocol"
)

func (a *app) hostSetupCommand() *cobra.Command {
	return a.sendsBinary(false, &cobra.Command{
		Use: "setup HOST [URL]", Short: "Install acpmux on a host over ssh, and report what is missing there",
		Long: `Copy acpmux to ~/.acpmux/bin on a host, install a user service, save the host, and report
what agents still need there. URL is the saved one by default, or else ssh://HOST.`,
		Example: "  acpmux host setup box\n  acpmux host setup pi ssh://me@pi.local --from dist",
		Args:    takes(1, 2),
	})
}

func (a *app) hostUpdateCommand() *cobra.Command {
	return a.sendsBinary(true, &cobra.Command{
		Use: "update HOST", Short: "Replace acpmux on a host, and keep its agents running",
		Long:    "Replace acpmux on a host with this build. Its agents keep running, and if the new build\nis unhealthy the old one is put back.",
		Example: "  acpmux host update box",
		Args:    takes(1, 1),
	})
}

func (a *app) sendsBinary(update bool, cmd *cobra.Command) *cobra.Command {
	var from string
	options := hostsetup.Options{Update: update}
	cmd.ValidArgsFunction = completeHost
	cmd.Flags().StringVar(&from, "from", "", "send the binary at `PATH`, or the host's from that release folder")
	cmd.Flags().BoolVar(&options.Downgrade, "downgrade", false, "go ahead even if the host has a newer version")
	cmd.RunE = does(func(ctx context.Context, args []string) error {
		options.Host = args[0]
		peer, err := a.sshHost(ctx, args[0], strings.Join(args[1:], ""), !update)
		if err != nil {
			return err
		}
		report, err := hostsetup.Send(ctx, peer.URL, from, options, a.copyProgress(args[0]))
		if err != nil {
			return protocol.Errorf(reasonFailed, "%s: %v", args[0], err)
		} else if report.Failure != "" {
			return protocol.Errorf(reasonFailed, "%s: %s", args[0], report.Failure)
		}
		host, err := call(ctx, a, protocol.PeerAdd, peer)
		if err != nil {
			return err
		} else if host.Problem != "" {
			return protocol.Errorf(protocol.ReasonUnreachable, "acpmux %s is installed, but %s", report.Version, host.Problem)
		} else if a.json {
			return a.printJSON(report)
		}
		a.printf("%s: %s, acpmux %s (was %s)", host.Name, hostState(host), report.Version, cmp.Or(report.Previous, "not installed"))
		var rows [][]string
		for _, c := range report.Checks {
			rows = append(rows, []string{map[bool]string{true: checkOK, false: checkMissing}[c.OK], c.Name, c.Detail})
		}
		a.table(rows)
		return nil
	})
	return cmd
}

// sshHost returns how to reach a host with the person's own ssh. Without a URL it is a saved one, unless it may be new.
func (a *app) sshHost(ctx context.Context, name, url string, mayBeNew bool) (peer protocol.PeerParams, err error) {
	hello, err := call(ctx, a, protocol.Initialize, protocol.InitializeParams{ProtocolVersion: 1})
	if err != nil {
		return peer, err
	} else if hello.Meta.Acpmux.Origin != "local" {
		return peer, protocol.Errorf(protocol.ReasonPersonOnly, "only the person may log in to a host, and the caller is an agent; the person can run this in a terminal of their own")
	}
	hosts, err := call(ctx, a, protocol.Peers, protocol.Empty{})
	if err != nil {
		return peer, err
	} else if i := slices.IndexFunc(hosts.Peers, func(p protocol.PeerInfo) bool { return p.Name == name }); i >= 0 {
		url = cmp.Or(url, hosts.Peers[i].URL)
	} else if !mayBeNew {
		return peer, protocol.Errorf(protocol.ReasonNoPeer, "no host %q; `acpmux host ls` lists them, and `acpmux host setup` makes one", name)
	}
	peer = protocol.PeerParams{Name: name, URL: cmp.Or(url, "ssh://"+name), Wait: true}
	if err := config.CheckPeer(name, config.Peer{URL: peer.URL}); err != nil {
		return peer, usagef("host %s: %v", name, err)
	} else if !strings.HasPrefix(peer.URL, "ssh:") {
		return peer, usagef("this needs ssh, and %s is at %s; do it in a shell there", name, peer.URL)
	}
	return peer, nil
}

// copyProgress redraws one line at a terminal, and elsewhere prints one for each quarter.
func (a *app) copyProgress(host string) func(sent, size int64) {
	terminal, shown := term.IsTerminal(int(os.Stderr.Fd())) && !a.json, int64(-1)
	return func(sent, size int64) {
		percent := 100 * sent / max(size, sent)
		if !terminal {
			percent -= percent % 25
		}
		if percent == shown {
			return
		}
		shown = percent
		line := fmt.Sprintf("copying to %s: %d%% of %.1f MiB", host, percent, float64(size)/(1<<20))
		if terminal {
			fmt.Fprint(os.Stderr, "\r")
		}
		if terminal && percent < 100 {
			fmt.Fprint(os.Stderr, line)
		} else {
			a.notef("%s", line)
		}
	}
}

// installCommand is the far end of setup and update.
func (a *app) installCommand() *cobra.Command {
	var options hostsetup.Options
	cmd := &cobra.Command{
		Use: "install FILE", Short: "Make a binary this machine's acpmux", Hidden: true, Args: takes(1, 1),
		RunE: does(func(ctx context.Context, args []string) error {
			dir, err := home.Default()
			if err != nil {
				return err
			} else if proc.UnderAgent(dir) {
				return protocol.Errorf(protocol.ReasonPersonOnly, "an agent may not replace acpmux; the person can run `acpmux host update`")
			}
			// A connection that drops must not leave it half done.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			return a.printJSON(hostsetup.Install(ctx, dir, args[0], options))
		}),
	}
	cmd.Flags().StringVar(&options.Host, "host", "", "this machine's `NAME`, for remedies")
	cmd.Flags().BoolVar(&options.Update, "update", false, "only replace the binary")
	cmd.Flags().BoolVar(&options.Downgrade, "downgrade", false, "even with an older one")
	return cmd
}
