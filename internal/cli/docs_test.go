package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/cli.md")

const manualPath = "../../docs/cli.md"

func TestManualIsCurrent(t *testing.T) {
	want := manual(t, new(app).root())
	if *update {
		if err := os.WriteFile(manualPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(manualPath); err != nil || string(got) != want {
		t.Fatalf("docs/cli.md is stale (%v); run go test ./internal/cli -update", err)
	}
}

func manual(t *testing.T, root *cobra.Command) string {
	start := new(cobra.Command)
	new(startFlags).register(start)

	var index, pages strings.Builder
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if cmd.Short == "" || cmd.Example == "" {
			t.Errorf("%s needs a summary and an example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			if twin, _, _ := root.Find([]string{sub.Name()}); sub.Hidden || cmd != root && twin.Short == sub.Short {
				continue
			}
			if describe(sub); sub.HasSubCommands() {
				continue
			}
			name := strings.TrimPrefix(sub.CommandPath(), "acpmux ")
			fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), sub.Short)
			about := sub.Long
			if about == "" {
				about = sub.Short + "."
			}
			fmt.Fprintf(&pages, "\n## %s\n\n`%s %s`\n\n%s\n%s%s", name, cmd.CommandPath(), sub.Use, about,
				flagTable(sub.LocalFlags(), func(f *pflag.Flag) bool {
					return !strings.Contains(sub.Use, "START") || start.Flags().Lookup(f.Name) == nil
				}), example(sub))
		}
	}
	describe(root)
	all := func(*pflag.Flag) bool { return true }
	return "<!-- Generated from the help text by: go test ./internal/cli -update -->\n\n# Commands\n\n" + root.Long + "\n" +
		example(root) + flagTable(root.LocalFlags(), all) +
		"\n| Command | Does |\n| --- | --- |\n" + index.String() +
		"\n`pending`, `allow`, `deny` and `answer` also work under `session`.\n" +
		"\n## START\n\nThe choices for a new session. Its agent gets this command's environment.\n" +
		flagTable(start.Flags(), all) + pages.String()
}

func flagTable(flags *pflag.FlagSet, keep func(*pflag.Flag) bool) (table string) {
	flags.VisitAll(func(f *pflag.Flag) {
		placeholder, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + placeholder)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if keep(f) {
			table += fmt.Sprintf("| `%s` | %s |\n", name, usage)
		}
	})
	if table == "" {
		return ""
	}
	return "\n| Flag | Meaning |\n| --- | --- |\n" + table
}

func example(cmd *cobra.Command) string {
	return "\n```sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```\n"
}
