package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/hostname"
)

// Upstream is the proxy that the person's own environment names, if any.
type Upstream struct {
	URL    string `json:"url,omitzero"`
	Except string `json:"except,omitzero"` // as in NO_PROXY
}

func (u Upstream) proxyFor(host string) (*url.URL, error) {
	return (&httpproxy.Config{HTTPSProxy: u.URL, NoProxy: u.Except}).ProxyFunc()(&url.URL{Scheme: "https", Host: host})
}

func (g *gate) trust(host string) *tls.Config {
	return &tls.Config{ServerName: host, RootCAs: g.roots()}
}

// refusal is an error that is the sandbox's doing and not the network's.
type refusal string

func (r refusal) Error() string { return string(r) }

const dialTimeout = 30 * time.Second

// dial connects to a target, if the sandbox may reach it.
func (g *gate) dial(ctx context.Context, t hostname.Target) (net.Conn, error) {
	model := len(g.endpoints[t]) > 0
	var answer Answer
	var err error
	// The question comes before the name is resolved, since a lookup can itself carry data out.
	if !model {
		if answer, err = g.ask(ctx, t); err != nil {
			return nil, err
		} else if !answer.Allowed {
			return nil, refusal(answer.Why)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	proxy, err := g.spec.Upstream.proxyFor(t.String())
	if err != nil {
		return nil, err
	} else if model && proxy == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", t.String())
	} else if model {
		return g.dialThrough(ctx, proxy, t)
	}

	addresses := t.Addresses()
	if addresses == nil {
		// Behind a proxy, outside names often do not resolve.
		if addresses, err = g.resolve(ctx, "ip", t.Host); err != nil && proxy == nil {
			return nil, err
		}
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
		if address := addresses[i]; (!hostname.Public(address) || ours(address)) && !answer.Private.Contain(address) {
			return nil, refusal(hostname.PrivateRefusal(t, address))
		}
	}
	if proxy != nil {
		return g.dialThrough(ctx, proxy, t)
	}
	for _, address := range addresses {
		var conn net.Conn
		dialer := net.Dialer{Timeout: max(dialTimeout/time.Duration(len(addresses)), 2*time.Second)}
		if conn, err = dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address, uint16(t.Port)).String()); err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("connect to %s: %w", t, err)
}

// ours reports whether an address is this machine's, which is as good as its loopback.
func ours(address netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}

// ask waits for the daemon's answer, and for the next daemon if that one goes.
func (g *gate) ask(ctx context.Context, t hostname.Target) (Answer, error) {
	for {
		var answer Answer
		conn, err := home.Dial(g.spec.Ask)
		if err == nil {
			stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
			err = frame.Exchange(conn, Question{t}, &answer)
			stop()
			_ = conn.Close()
		}
		if err == nil {
			return answer, nil
		}
		select {
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// dialThrough opens a tunnel through the person's own proxy.
func (g *gate) dialThrough(ctx context.Context, proxy *url.URL, t hostname.Target) (net.Conn, error) {
	via, err := hostname.TargetOf(proxy)
	if err != nil {
		return nil, fmt.Errorf("the session's proxy: %w", err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", via.String())
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, g.trust(via.Host))
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{}}
	if password, _ := proxy.User.Password(); proxy.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	if err = request.Write(conn); err == nil {
		var response *http.Response
		if response, err = http.ReadResponse(reader, request); err == nil && response.StatusCode != http.StatusOK { //nolint:bodyclose // its body is the tunnel
			err = errors.New(response.Status)
		}
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("reach %s through the proxy %s: %w", t, via, err)
	}
	return &buffered{conn, reader}, nil
}

// buffered is a connection of which some has been read ahead.
type buffered struct {
	net.Conn
	reader io.Reader
}

func (b *buffered) Read(p []byte) (int, error) { return b.reader.Read(p) }

// CloseWrite keeps the connection's own, which embedding an interface hides.
func (b *buffered) CloseWrite() error {
	if half, ok := b.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return b.Close()
}
