package mcp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/protocol"
)

func listAsks(ctx context.Context, c call, _ struct{}) (string, error) {
	open, err := client.Call(ctx, c.Client, protocol.Asks, protocol.Empty{})
	var lines []string
	for _, ask := range open.Asks {
		lines = append(lines, fmt.Sprintf("- %s, from %s: %s", ask.ID, cmp.Or(ask.By.Name, "an agent"), line(ask.Text)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "There is no open ask."), err
}

type dialogArgs struct {
	ID        string `json:"id" jsonschema:"From agents_dialog_list."`
	Selection string `json:"selection"`
}

func answerAsk(ctx context.Context, c call, in dialogArgs) (string, error) {
	params := protocol.AskAnswer{ID: in.ID, Selection: in.Selection, Origin: "mcp", Caller: os.Getenv(protocol.EnvSession)}
	ask, err := client.Call(ctx, c.Client, protocol.AnswerAsk, params)
	return fmt.Sprintf("Answered %s: %s", in.Selection, line(ask.Text)), err
}
