package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/protocol"
)

// This runs a command in the built-in shell harness and prints the reply.
func Example() {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	start := protocol.NewParams{Cwd: os.TempDir()}
	start.Meta.Acpmux = protocol.Start{
		Harness:   "shell",
		Policy:    protocol.PolicyApproveAll,
		Env:       map[string]string{"PATH": "/usr/bin:/bin"},
		Ephemeral: true,
	}
	session, err := c.Start(ctx, start)
	if err != nil {
		log.Panic(err)
	}

	var reply client.Reply
	turn, err := c.Prompt(ctx, protocol.PromptParams{
		Ref:    protocol.Ref{SessionID: session.SessionID},
		Prompt: protocol.Raw(`[{"type": "text", "text": "echo $((6 * 7))"}]`),
	}, client.Observer{Event: func(event protocol.Event) error {
		_, err := fmt.Print(reply.Text(event))
		return err
	}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(turn.Status)
	// Output:
	// 42
	// completed
}
