package client

import (
	"context"
	"errors"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// announce gives a new connection the client's Origin before anything else is sent on it.
func (c *Conn) announce(ctx context.Context) error {
	origin := c.client.options.Origin
	if origin == "" {
		return nil
	}
	defer context.AfterFunc(ctx, c.close)()
	params := struct {
		protocol.InitializeParams
		Meta protocol.Meta[map[string]string] `json:"_meta"`
	}{protocol.InitializeParams{ProtocolVersion: 1}, protocol.Meta[map[string]string]{Acpmux: map[string]string{"origin": origin}}}
	err := c.call(string(protocol.Initialize), jsonrpc.Marshal(params), new(protocol.InitializeResult))
	if err != nil {
		c.close()
	}
	if errors.Is(err, ErrDropped) {
		return nil // its first use finds it closed, and connects again
	}
	return err
}
