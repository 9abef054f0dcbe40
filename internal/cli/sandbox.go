package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/internal/egress"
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
