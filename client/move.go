package client

import (
	"context"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Move moves a chat to another machine, and tells progress how it goes. If the
// daemon restarts meanwhile the move is run again, which finishes or repeats it.
func (c *Client) Move(ctx context.Context, params protocol.MoveParams, progress func(text string)) (result protocol.MoveResult, err error) {
	err = c.WithConn(ctx, func(conn *Conn) error {
		if err := conn.request(string(protocol.Move), jsonrpc.Marshal(params)); err != nil {
			return err
		}
		for {
			var step protocol.Text
			if m, err := conn.next(); err != nil {
				return err
			} else if m.Method == "" {
				return conn.response(m, &result)
			} else if m.Method == protocol.NotifyMoving && decode(m.Params, &step) == nil {
				progress(step.Text)
			}
		}
	})
	return result, err
}
