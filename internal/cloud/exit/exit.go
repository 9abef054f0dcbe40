// Package exit is a guest's only way out: an HTTP proxy to the web ports of
// public addresses, and to the places that the operator has named.
package exit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/acpmux/acpmux/internal/hostname"
)

// Rules say where guests may go.
type Rules struct {
	Routes   map[string]string `json:"routes"` // from a "host:port" that guests ask for to the one that they get
	Internet bool              `json:"internet"`
}

// Serve answers one connection from a guest.
func (r Rules) Serve(ctx context.Context, in io.Reader, out io.Writer) {
	head := &io.LimitedReader{R: in, N: 64 << 10}
	guest := bufio.NewReader(head)
	request, err := http.ReadRequest(guest)
	if err != nil {
		return
	}
	head.N = 1<<63 - 1
	far, err := r.dial(ctx, net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80")))
	if err != nil {
		Refuse(out, err)
		return
	}
	defer far.Close()
	go func() {
		if request.Method == http.MethodConnect {
			_, _ = io.Copy(far, guest)
		} else if request.Close = true; request.Write(far) == nil {
			_, _ = io.Copy(io.Discard, guest) // a later request may be meant for another host
		}
		_ = far.(*net.TCPConn).CloseWrite()
	}()
	if request.Method == http.MethodConnect {
		fmt.Fprint(out, "HTTP/1.1 200 OK\r\n\r\n")
	}
	_, _ = io.Copy(out, far)
}

// Refuse tells a guest why it gets no connection.
func Refuse(out io.Writer, why error) {
	fmt.Fprintf(out, "HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\nacpmux-cloud: %v\n", why)
}

func (r Rules) dial(ctx context.Context, asked string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	if to, ok := r.Routes[asked]; ok {
		return dialer.DialContext(ctx, "tcp", to)
	} else if !r.Internet {
		return nil, fmt.Errorf("this server's guests have no internet; the operator can add a --guest-route for %s", asked)
	}
	// This sees each address after it is resolved, so no name can point elsewhere.
	dialer.ControlContext = func(_ context.Context, _, address string, _ syscall.RawConn) error {
		own, err := net.InterfaceAddrs()
		to, parseErr := netip.ParseAddrPort(address)
		if err != nil || parseErr != nil || !open(to, own) {
			return errors.New("a guest may reach only ports 80 and 443 of public addresses; the operator can add a --guest-route")
		}
		return nil
	}
	return dialer.DialContext(ctx, "tcp", asked)
}

// open reports whether guests may reach an address, on a host whose own are given.
func open(to netip.AddrPort, own []net.Addr) bool {
	address := to.Addr().Unmap()
	return (to.Port() == 80 || to.Port() == 443) && hostname.Public(address) && !slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
