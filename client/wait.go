package client

import (
	"context"
	"time"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Wait is protocol.Wait with the same sessions and deadline after a reconnection.
// If params names none and none is busy, it returns an empty result.
func (c *Client) Wait(ctx context.Context, params protocol.WaitParams) (result protocol.WaitResult, err error) {
	deadline := time.Now().Add(time.Duration(params.TimeoutMs) * time.Millisecond)
	if params.Sessions, err = c.Resolve(ctx, params.Sessions); err != nil || len(params.Sessions) == 0 {
		return result, err
	}
	err = c.WithConn(ctx, func(conn *Conn) error {
		if params.TimeoutMs > 0 {
			params.TimeoutMs = max(1, time.Until(deadline).Milliseconds())
		}
		return conn.call(string(protocol.Wait), jsonrpc.Marshal(params), &result)
	})
	return result, err
}

// Resolve returns the ids of the named sessions or, given no names, of those that are busy.
func (c *Client) Resolve(ctx context.Context, names []string) (ids []string, err error) {
	for _, name := range names {
		session, err := Call(ctx, c, protocol.Info, protocol.Ref{SessionID: name})
		if err != nil {
			return nil, err
		}
		ids = append(ids, session.SessionID)
	}
	if len(names) > 0 {
		return ids, nil
	}
	busy, err := c.Sessions(ctx, protocol.SessionsParams{
		Status: []protocol.Status{protocol.StatusRunning, protocol.StatusWaiting, protocol.StatusStalled, protocol.StatusUnreachable},
	})
	for _, session := range busy.Sessions {
		if session.Status.Busy() || session.WasBusy {
			ids = append(ids, session.SessionID)
		}
	}
	return ids, err
}

// Sessions lists up to params.Limit sessions, or all if that is 0, over as many pages as it takes.
func (c *Client) Sessions(ctx context.Context, params protocol.SessionsParams) (all protocol.SessionsResult, err error) {
	for limit := params.Limit; ; {
		page, err := Call(ctx, c, protocol.Sessions, params)
		all.Sessions, all.NextCursor = append(all.Sessions, page.Sessions...), page.NextCursor
		if err != nil || page.NextCursor == "" || limit > 0 && len(all.Sessions) >= limit {
			return all, err
		}
		params.Cursor, params.Limit = page.NextCursor, max(0, limit-len(all.Sessions))
	}
}
