package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/hostname"
	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// maxConnections keeps one sandbox from using up the descriptors of all.
const maxConnections = 512

// gate is one sandbox's way out.
type gate struct {
	spec      Spec
	endpoints map[hostname.Target][]endpoint
	roots     func() *x509.CertPool
	resolve   func(ctx context.Context, network, host string) ([]netip.Addr, error)
	models    *http.Transport
	ctx       context.Context // ends with the gate
	close     context.CancelFunc
}

type endpoint struct {
	Endpoint
	url *url.URL
}

func openGate(file string) (*gate, error) {
	var spec Spec
	data, err := os.ReadFile(file)
	if err == nil {
		err = jsonrpc.Unmarshal(data, &spec)
	}
	if err != nil {
		return nil, err
	}
	return newGate(spec, net.DefaultResolver.LookupNetIP)
}

func newGate(spec Spec, resolve func(context.Context, string, string) ([]netip.Addr, error)) (*gate, error) {
	g := &gate{spec: spec, endpoints: map[hostname.Target][]endpoint{}, resolve: resolve}
	for _, e := range spec.Endpoints {
		u, t, err := e.Parse()
		if err != nil {
			return nil, err
		}
		g.endpoints[t] = append(g.endpoints[t], endpoint{e, u})
	}
	g.roots = sync.OnceValue(func() *x509.CertPool { return rootsWith(spec.Roots) })
	g.models = g.transport()
	listener, err := frame.Listen(spec.Socket)
	if err != nil {
		return nil, err
	}
	g.ctx, g.close = context.WithCancel(context.Background())
	context.AfterFunc(g.ctx, func() {
		_ = listener.Close()
		g.models.CloseIdleConnections()
	})
	slots := make(chan struct{}, maxConnections)
	go frame.Serve(listener, func(conn net.Conn) {
		select {
		case slots <- struct{}{}:
			g.greet(conn)
			<-slots
		default:
		}
	})
	return g, nil
}

// Parse reads the endpoint's URL.
func (e Endpoint) Parse() (*url.URL, hostname.Target, error) {
	u, err := url.Parse(e.URL)
	if err != nil {
		return nil, hostname.Target{}, errors.New("the model's address is not a URL") // the parser would quote a password
	}
	t, err := hostname.TargetOf(u)
	return u, t, err
}

func (g *gate) transport() *http.Transport {
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		t, err := hostname.ParseTarget(address)
		if err != nil {
			return nil, err
		}
		return g.dial(ctx, t)
	}
	return &http.Transport{
		DialContext: dial, DisableCompression: true, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			host, _, _ := net.SplitHostPort(address)
			return tls.Client(conn, g.trust(host)), nil
		},
	}
}

func (g *gate) greet(conn net.Conn) {
	defer context.AfterFunc(g.ctx, func() { _ = conn.Close() })()
	var greeting Greeting
	if frame.Read(io.LimitReader(conn, 1024), &greeting) != nil {
		return
	} else if greeting.Target == "" {
		g.serve(conn, g.proxy)
	} else if t, err := hostname.ParseTarget(greeting.Target); err == nil {
		if run, err := g.tunnel(g.ctx, t); err == nil {
			run(conn)
		}
	}
}

// proxy answers a request that a program made of us as its proxy.
func (g *gate) proxy(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		if t, err := hostname.TargetOf(r.URL); err != nil {
			fail(w, r, refusal(err.Error()))
		} else {
			g.forward(w, r, r.URL.Scheme, t)
		}
		return
	}
	t, err := hostname.ParseTarget(r.Host)
	if err != nil {
		fail(w, r, refusal(err.Error()))
		return
	}
	run, err := g.tunnel(r.Context(), t)
	if err != nil {
		fail(w, r, err)
		return
	}
	conn, ahead, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err) // only HTTP/1 is served
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows in the tunnel
	run(&buffered{conn, ahead})
}

// tunnel returns the function that connects a program to a target.
func (g *gate) tunnel(ctx context.Context, t hostname.Target) (func(net.Conn), error) {
	if i := slices.IndexFunc(g.endpoints[t], endpoint.keyed); i >= 0 {
		scheme := g.endpoints[t][i].url.Scheme
		return func(conn net.Conn) {
			if scheme == "https" {
				conn = tls.Server(conn, &tls.Config{GetCertificate: g.spec.Identity.certificate})
			}
			g.serve(conn, func(w http.ResponseWriter, r *http.Request) { g.forward(w, r, scheme, t) })
		}, nil
	}
	far, err := g.dial(ctx, t)
	if err != nil {
		return nil, err
	}
	return func(conn net.Conn) {
		defer far.Close()
		defer context.AfterFunc(g.ctx, func() { _ = far.Close() })()
		frame.Join(conn, far)
	}, nil
}

// forward sends one request on to a target, whatever host the request itself names.
func (g *gate) forward(w http.ResponseWriter, r *http.Request, scheme string, t hostname.Target) {
	var transport http.RoundTripper = toModel{g, t}
	if len(g.endpoints[t]) == 0 {
		single := g.transport()
		single.DisableKeepAlives = true // or a connection would outlast its approval
		transport = single
	}
	host := t.String()
	if standard, _ := hostname.TargetOf(&url.URL{Scheme: scheme, Host: t.Host}); standard == t {
		host = t.Host
	}
	(&httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorHandler: fail, ErrorLog: quiet(),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.Host = scheme, host, host
		},
	}).ServeHTTP(w, r)
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[refusal](err); refused {
		status = http.StatusForbidden
	}
	http.Error(w, fmt.Sprint("acpmux sandbox: ", err), status)
}

// quiet is a log for what a sandbox can cause at will.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// serve speaks HTTP on one connection until it ends.
func (g *gate) serve(conn net.Conn, handle http.HandlerFunc) {
	var handling sync.WaitGroup
	one := &oneConn{addr: conn.LocalAddr(), next: make(chan net.Conn, 1)}
	one.next <- conn
	server := http.Server{
		ErrorLog:    quiet(),
		BaseContext: func(net.Listener) context.Context { return g.ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handling.Add(1)
			defer handling.Done()
			// A model may begin its reply before the request has all been read.
			_ = http.NewResponseController(w).EnableFullDuplex()
			handle(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(one.next)
			}
		},
	}
	_ = server.Serve(one) // it ends with the connection
	handling.Wait()
}

// oneConn is a listener that has a single connection to give.
type oneConn struct {
	addr net.Addr
	next chan net.Conn
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn, ok := <-l.next; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.addr }
