package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/internal/mcp"
)

func mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Be an MCP server on stdio, for an agent to run helpers",
		Long: `Be a Model Context Protocol server on stdio, with tools to start helpers, prompt
them, wait for them and read them. Agents that acpmux runs have it already.

Its caller always counts as an agent, so it can allow nothing.`,
		Example: "  claude mcp add acpmux -- acpmux mcp",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: does(func(ctx context.Context, _ []string) error {
			executable, _ := os.Executable()
			return mcp.Serve(ctx, client.Options{Executable: cmp.Or(executable, os.Args[0])})
		}),
	}
}
