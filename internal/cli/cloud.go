package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/acpmux/acpmux/protocol"
)

const askHelp = `
From an agent, this raises an ask: it prints the ask's id and the command with which
the person answers, and waits. See ` + "`acpmux agents dialog --help`."

func (a *app) cloudCommand() *cobra.Command {
	var team string
	create := a.vmCommand("create", "Create a VM, start it and connect to it", askHelp, func(ctx context.Context, name string) (protocol.CloudVM, error) {
		return call(ctx, a, protocol.CloudCreate, protocol.CloudCreateParams{Name: name, Team: team})
	})
	create.Flags().StringVar(&team, "team", "", "make it this `TEAM`'s, where agents keep the sandbox")
	on := func(verb, short, more string, method protocol.Method[protocol.CloudRef, protocol.CloudVM]) *cobra.Command {
		return a.vmCommand(verb, short, more, func(ctx context.Context, name string) (protocol.CloudVM, error) {
			return call(ctx, a, method, protocol.CloudRef{VM: name})
		})
	}
	cmd := group("cloud", "Create and use Cloud VMs", "  acpmux cloud create dev\n  acpmux run --host dev --cwd '~' \"clone the repository and run its tests\"",
		a.cloudLoginCommand(), create, plain("cloud ls", "List the VMs that you may use", a.listVMs),
		on("start", "Start a VM and connect to it", askHelp, protocol.CloudStart),
		on("connect", "Make a running VM a host of this machine", "", protocol.CloudConnect),
		on("stop", "Stop a VM, keeping its disk", "", protocol.CloudStop),
		on("rm", "Delete a VM, with its disk and its chats", "", protocol.CloudRemove),
		plain("cloud forget", "Forget the logins that are cached for passing to VMs", a.forgetLogins))
	cmd.Long = "Create and use Cloud VMs. A VM is a host like any other, and a start with --host VM starts it\nif need be. On a VM of your own agents run unsandboxed and unasked; on a team's they do not.\n" + askHelp
	return cmd
}

func (a *app) vmCommand(verb, short, more string, run func(context.Context, string) (protocol.CloudVM, error)) *cobra.Command {
	return &cobra.Command{
		Use: verb + " VM", Short: short, Long: short + "." + more, Example: "  acpmux cloud " + verb + " dev",
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: does(func(ctx context.Context, args []string) error {
			vm, err := run(ctx, args[0])
			if err != nil {
				return err
			} else if vm.Link == nil || !vm.Link.Connected {
				return a.result(vm, "%s: %s", vm.Name, vm.State)
			}
			return a.result(vm, "%s: %s, %s", vm.Name, vm.State, hostState(*vm.Link))
		}),
	}
}

func (a *app) listVMs(ctx context.Context) error {
	result, err := call(ctx, a, protocol.CloudList, protocol.Empty{})
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(result)
	case len(result.VMs) == 0:
		a.notef("no VMs yet; make one with `acpmux cloud create NAME`")
		return nil
	}
	rows := [][]string{{"NAME", "STATE", "TEAM", "LINK", "ID"}}
	for _, vm := range result.VMs {
		link := "-"
		if vm.Link != nil {
			link = hostState(*vm.Link)
		}
		rows = append(rows, []string{vm.Name, vm.State, cmp.Or(vm.Team, "-"), link, vm.ID})
	}
	a.table(rows)
	return nil
}

func (a *app) cloudLoginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login URL", Short: "Sign in to a Cloud API, with a token from stdin",
		Example: "  acpmux cloud login https://cloud.example.com\n  acpmux cloud login http://127.0.0.1:47900 < token",
		Args:    takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: does(func(ctx context.Context, args []string) (err error) {
			var token []byte
			if atTerminal() {
				ask("Token: ")
				token, err = term.ReadPassword(int(os.Stdin.Fd()))
				ask("\n")
			} else {
				token, err = readText(os.Stdin, "stdin")
			}
			if err != nil {
				return err
			}
			account, err := call(ctx, a, protocol.CloudLogin, protocol.CloudLoginParams{URL: args[0], Token: strings.TrimSpace(string(token))})
			if err != nil {
				return err
			}
			return a.result(account, "signed in to %s as %s", account.URL, account.Name)
		}),
	}
}
