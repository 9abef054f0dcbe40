package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/proc"
	"github.com/acpmux/acpmux/internal/sandbox"
	"github.com/acpmux/acpmux/protocol"
)

func egressCommand() *cobra.Command {
	cmd := plain(egress.Command, "Be the sandboxes' proxy", inHome(egress.Run))
	cmd.Hidden = true
	return cmd
}

// checkSandbox counts a sandbox that does not work as missing, since only some sessions need one.
func checkSandbox(ctx context.Context) check {
	program, err := os.Executable()
	if err == nil {
		program, err = sandbox.Check(ctx, program, os.Getenv("PATH"))
	}
	if err != nil {
		return check{"sandbox", checkMissing, err.Error()}
	}
	return check{"sandbox", checkOK, program}
}

func (a *app) forwardCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forward NAME [LOCAL:]PORT",
		Short: "Reach a port in a session's sandbox from this machine's loopback",
		Long: `Reach a port in a session's sandbox from this machine's loopback, until Ctrl-C.
It prints the address. LOCAL is the port to listen on: PORT by default, and 0 for any.`,
		Example: "  acpmux forward web 5173\n  acpmux forward web 8080:3000",
		Args:    takes(2, 2), ValidArgsFunction: a.completeSessionThen(),
		RunE: does(func(ctx context.Context, args []string) error {
			first, second, _ := strings.Cut(args[1], ":")
			local, err := strconv.ParseUint(first, 10, 16)
			port, portErr := strconv.ParseUint(cmp.Or(second, first), 10, 16)
			if err != nil || portErr != nil || port == 0 {
				return usagef("%q is not a port; give one from 1 to 65535, or LOCAL:PORT", args[1])
			}
			return a.forward(ctx, args[0], int(local), int(port))
		}),
	}
}

func (a *app) forward(ctx context.Context, name string, local, port int) error {
	info, err := call(ctx, a, protocol.Info, ref(name))
	if err != nil {
		return err
	} else if _, err := call(ctx, a, protocol.SandboxDoor, ref(info.SessionID)); err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", local))
	if err != nil {
		return protocol.Errorf(reasonFailed, "%v; choose another local port, as in `acpmux forward %s 0:%d`", err, quote(name), port)
	}
	address := listener.Addr().String()
	if err := errors.Join(a.result(map[string]string{"address": address}, "%s", address), a.flush()); err != nil {
		return err
	}
	var noting sync.Mutex
	frame.Serve(listener, func(conn net.Conn) {
		// Asked each time, since a new agent has a new sandbox.
		door, err := call(ctx, a, protocol.SandboxDoor, ref(info.SessionID))
		var inside net.Conn
		if err == nil {
			inside, err = sandbox.Door(door.Socket).Dial(ctx, port)
		}
		if err != nil {
			noting.Lock()
			defer noting.Unlock()
			a.notef("%v", err)
			return
		}
		defer inside.Close()
		frame.Join(conn, inside)
	})
	return nil
}

func (a *app) hostsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "hosts NAME [rm HOST...]",
		Short:   "List the hosts that a sandbox may reach unasked, or take back its project's",
		Example: "  acpmux session hosts api\n  acpmux session hosts api rm example.com:443",
		Args:    takes(1, many), ValidArgsFunction: a.completeSessionThen("rm"),
		RunE: does(func(ctx context.Context, args []string) error {
			if len(args) == 2 || (len(args) > 2 && args[1] != "rm") {
				return usagef("after the name, give nothing, or rm and the hosts to take back")
			}
			hosts, err := call(ctx, a, protocol.SandboxHosts, protocol.HostsParams{Ref: ref(args[0]), Remove: args[min(2, len(args)):]})
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(hosts)
			}
			rows := [][]string{{"HOST", "ALLOWED FOR"}}
			for i, list := range [][]string{hosts.Config, hosts.Session, hosts.Project} {
				for _, host := range list {
					rows = append(rows, []string{host, []string{"every sandbox", "this session", "this project"}[i]})
				}
			}
			a.table(rows)
			return nil
		}),
	}
}

func (a *app) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login HARNESS [-- ARG...]",
		Short: "Sign in to an agent, for its sessions in and out of the sandbox",
		Long: `Run the agent's own sign-in, outside any sandbox. The login stays in the agent's usual
file, and a sandboxed agent holds only a placeholder for it. ARGs go to that command.`,
		Example: "  acpmux harness login claude\n  acpmux harness login codex -- --device-auth",
		Args:    takes(1, many), ValidArgsFunction: completeHarness,
		RunE: does(func(_ context.Context, args []string) error {
			dir, err := home.Default()
			if err != nil {
				return err
			} else if proc.UnderAgent(dir) {
				return protocol.Errorf(protocol.ReasonPersonOnly, "only the person may sign in, and the caller is an agent; the person can run this in a terminal of their own")
			}
			cfg, err := config.Load(dir.Config())
			if err != nil {
				return err
			}
			profile, err := catalog.Lookup(cfg, args[0])
			if err != nil {
				return err
			}
			argv, env, err := profile.SignIn(environment())
			if err != nil {
				return err
			}
			// Away from here, so that it loads no project's settings.
			if err := os.Chdir(cmp.Or(env["HOME"], "/")); err != nil {
				return err
			}
			return fmt.Errorf("run %s: %w", argv[0], syscall.Exec(argv[0], append(argv, args[1:]...), proc.EnvList(env)))
		}),
	}
}
