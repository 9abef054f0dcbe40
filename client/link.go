package client

import (
	"context"
	"net"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Lease adds a host until ctx ends, and again after each restart of the daemon. It calls leased each time.
func (c *Client) Lease(ctx context.Context, params protocol.LeaseParams, leased func(protocol.PeerInfo) error) error {
	return c.WithConn(ctx, func(conn *Conn) error {
		var host protocol.PeerInfo
		if err := conn.call(string(protocol.PeerLease), jsonrpc.Marshal(params), &host); err != nil {
			return err
		} else if err := leased(host); err != nil {
			return err
		}
		params.Wait = false // a host that is down for now is no reason to give up
		return conn.drain()
	})
}

// Socket returns a bare connection to the daemon, which the caller closes.
func (c *Client) Socket(ctx context.Context) (*net.UnixConn, error) { return c.reach(ctx, nil, false) }
