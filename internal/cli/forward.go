package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/sandbox"
	"github.com/acpmux/acpmux/protocol"
)

func (a *app) forwardCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forward NAME [LOCAL:]PORT",
		Short: "Reach a port in a session's sandbox or machine from this loopback",
		Long: `Reach a port in a session's sandbox, or on its host if it has none, from this machine's
loopback, until Ctrl-C. It prints the address. LOCAL is the port to listen on: PORT by
default, and 0 for any.`,
		Example: "  acpmux forward web 5173\n  acpmux forward box/web 8080:3000",
		Args:    takes(2, 2), ValidArgsFunction: a.completeSessionThen(),
		RunE: does(func(ctx context.Context, args []string) error {
			first, second, _ := strings.Cut(args[1], ":")
			local, err := strconv.ParseUint(first, 10, 16)
			port, portErr := strconv.ParseUint(cmp.Or(second, first), 10, 16)
			if err != nil || portErr != nil || port == 0 {
				return usagef("%q is not a port; give one from 1 to 65535, or LOCAL:PORT", args[1])
			}
			return a.forward(ctx, args[0], int(local), int(port))
		}),
	}
}

func (a *app) forward(ctx context.Context, name string, local, port int) error {
	info, err := call(ctx, a, protocol.Info, ref(name))
	if err != nil {
		return err
	}
	carry := a.carryFar
	if info.Peer == "" {
		carry = a.carryHere
		_, err = call(ctx, a, protocol.SandboxDoor, ref(info.SessionID))
	} else {
		_, err = call(ctx, a, protocol.PortClose, protocol.PortRef{Ref: ref(info.SessionID)}) // shows whether we may, and the host can
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", local))
	if err != nil {
		return protocol.Errorf(reasonFailed, "%v; choose another local port, as in `acpmux forward %s 0:%d`", err, quote(name), port)
	}
	address := listener.Addr().String()
	if err := errors.Join(a.result(map[string]string{"address": address}, "%s", address), a.flush()); err != nil {
		return err
	}
	var noting sync.Mutex
	frame.Serve(listener, func(conn net.Conn) {
		if err := carry(ctx, conn.(*net.TCPConn), ref(info.SessionID), port); err != nil {
			noting.Lock()
			defer noting.Unlock()
			a.notef("%v", err)
		}
	})
	return nil
}

func (a *app) carryHere(ctx context.Context, conn *net.TCPConn, session protocol.Ref, port int) error {
	// Asked each time, since a new agent has a new sandbox.
	door, err := call(ctx, a, protocol.SandboxDoor, session)
	if err != nil {
		return err
	}
	inside, err := sandbox.Door(door.Socket).Dial(ctx, port)
	if err != nil {
		return err
	}
	defer inside.Close()
	frame.Join(conn, inside)
	return nil
}

// carryFar passes a connection through the link. The host only ever answers, so it names nothing to dial here.
func (a *app) carryFar(ctx context.Context, conn *net.TCPConn, session protocol.Ref, port int) error {
	opened, err := call(ctx, a, protocol.PortOpen, protocol.PortOpenParams{Ref: session, Port: port})
	if err != nil {
		return err
	}
	tunnel := protocol.PortRef{Ref: session, Tunnel: opened.Tunnel}
	defer call(ctx, a, protocol.PortClose, tunnel) //nolint:errcheck // the host closes one that is left idle
	ended := make(chan error, 2)
	go func() {
		for {
			got, err := call(ctx, a, protocol.PortRead, tunnel)
			if err == nil {
				_, err = conn.Write(got.Data)
			}
			if err == nil && got.End {
				err = conn.CloseWrite()
			}
			if err != nil || got.End {
				ended <- err
				return
			}
		}
	}()
	go func() {
		for buffer := make([]byte, protocol.MaxPortData); ; {
			n, err := conn.Read(buffer)
			data := protocol.PortData{Data: buffer[:n], End: errors.Is(err, io.EOF)}
			if err == nil || data.End {
				_, err = call(ctx, a, protocol.PortWrite, protocol.PortWriteParams{PortRef: tunnel, PortData: data})
			}
			if err != nil || data.End {
				ended <- err
				return
			}
		}
	}()
	if err = <-ended; err == nil {
		err = <-ended
	}
	if err != nil {
		_ = conn.SetLinger(0) // a reset, so that a stream that was cut does not pass for a whole one
	}
	if _, local := errors.AsType[*net.OpError](err); local {
		return nil // a program that hangs up is no news
	}
	return err
}
