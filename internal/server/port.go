package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/acpmux/acpmux/protocol"
)

// Limits on forwarded connections.
const (
	maxTunnels = 512
	tunnelIdle = 10 * time.Minute // with no request about it
)

// tunnels are the connections that `acpmux forward` on another machine has open here.
type tunnels struct {
	mu   sync.Mutex
	open map[protocol.PortRef]*tunnel
}

type tunnel struct {
	net.Conn
	busy int // requests about it; tunnels.mu guards it
	idle *time.Timer
}

func (t *tunnels) add(key protocol.PortRef, conn net.Conn) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.open) >= maxTunnels {
		_ = conn.Close()
		return protocol.Errorf(protocol.ReasonLimit, "%d forwarded connections are open, which is the limit; close some", maxTunnels)
	} else if t.open == nil {
		t.open = map[protocol.PortRef]*tunnel{}
	}
	t.open[key] = &tunnel{Conn: conn, idle: time.AfterFunc(tunnelIdle, func() { t.close(key) })}
	return nil
}

func (t *tunnels) close(key protocol.PortRef) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if open := t.open[key]; open != nil {
		open.idle.Stop()
		_ = open.Close()
		delete(t.open, key)
	}
}

// use does one read or write. If that fails or is given up, bytes may be lost, so the connection is closed.
func (t *tunnels) use(ctx context.Context, key protocol.PortRef, act func(net.Conn) error) error {
	t.mu.Lock()
	open := t.open[key]
	if open == nil {
		t.mu.Unlock()
		return protocol.Errorf(protocol.ReasonPort, "the forwarded connection has ended; connect again")
	}
	open.busy++
	open.idle.Stop()
	t.mu.Unlock()
	defer context.AfterFunc(ctx, func() { t.close(key) })()
	if err := act(open.Conn); err != nil {
		t.close(key)
		return protocol.Errorf(protocol.ReasonPort, "the forwarded connection broke: %v; connect again", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if open.busy--; open.busy == 0 {
		open.idle.Reset(tunnelIdle)
	}
	return nil
}

func (r *request) tunnelKey(id string) protocol.PortRef {
	return protocol.PortRef{Ref: protocol.Ref{SessionID: r.target.ID()}, Tunnel: id}
}

func (s *Server) openPort(r *request, p protocol.PortOpenParams) (opened protocol.PortOpened, err error) {
	if p.Port < 1 || p.Port > 65535 {
		return opened, protocol.Errorf(protocol.ReasonBadParams, "%d is not a port; give one from 1 to 65535", p.Port)
	}
	var conn net.Conn
	if !r.target.Standing().Sandboxed {
		conn, err = new(net.Dialer).DialContext(r.ctx, "tcp", fmt.Sprint("localhost:", p.Port))
	} else if door, closed := r.target.Door(); closed != nil {
		return opened, closed
	} else {
		conn, err = door.Dial(r.ctx, p.Port)
	}
	if err != nil {
		return opened, protocol.Errorf(protocol.ReasonPort, "port %d took no connection (%v); check that the session's server listens there", p.Port, err)
	}
	opened.Tunnel = rand.Text()
	return opened, s.tunnels.add(r.tunnelKey(opened.Tunnel), conn)
}

func (s *Server) readPort(r *request, p protocol.PortRef) (got protocol.PortData, err error) {
	err = s.tunnels.use(r.ctx, r.tunnelKey(p.Tunnel), func(conn net.Conn) error {
		buffer := make([]byte, protocol.MaxPortData)
		n, err := conn.Read(buffer)
		if got = (protocol.PortData{Data: buffer[:n], End: errors.Is(err, io.EOF)}); got.End {
			return nil
		}
		return err
	})
	return got, err
}

func (s *Server) writePort(r *request, p protocol.PortWriteParams) (protocol.Empty, error) {
	return protocol.Empty{}, s.tunnels.use(r.ctx, r.tunnelKey(p.Tunnel), func(conn net.Conn) (err error) {
		if len(p.Data) > 0 {
			_, err = conn.Write(p.Data)
		}
		if err == nil && p.End {
			_ = conn.(interface{ CloseWrite() error }).CloseWrite() // the other end may have closed first
		}
		return err
	})
}

func (s *Server) closePort(r *request, p protocol.PortRef) (protocol.Empty, error) {
	s.tunnels.close(r.tunnelKey(p.Tunnel))
	return protocol.Empty{}, nil
}
