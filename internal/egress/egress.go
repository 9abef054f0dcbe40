// Package egress is the only way out of a sandbox: an HTTP proxy in a process
// of its own, so that a model's reply outlives the daemon.
//
// A request for a model endpoint passes, and gets the real key in place of the
// placeholder that the agent holds. For that the proxy ends TLS itself, with an
// authority that only that one sandbox trusts. For any other host it asks the
// daemon, and does not look inside.
//
// An upgrade leaves the proxy running, so its messages may gain fields but never change.
package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/hostname"
)

// Command is the hidden command that runs Run.
const Command = "egress"

// Spec describes one sandbox's way out. It holds secrets.
type Spec struct {
	Socket    string     `json:"socket"` // where the sandbox's connections arrive
	Ask       string     `json:"ask"`    // where the daemon answers a Question
	Endpoints []Endpoint `json:"endpoints"`
	Identity  Identity   `json:"identity"`
	Roots     []string   `json:"roots,omitzero"` // files of authorities to trust beside the system's
	Upstream  Upstream   `json:"upstream"`
}

// Endpoint is where a model is served.
type Endpoint struct {
	// URL's host is open to the sandbox. The secret goes only to paths below its path.
	URL         string `json:"url"`
	Placeholder string `json:"placeholder,omitzero"` // "" if there is no secret
	Key         string `json:"key,omitzero"`
	Login       *Login `json:"login,omitzero"` // in place of Key
}

// Greeting opens each connection from a sandbox.
type Greeting struct {
	// Target is the "host:port" that a program in the sandbox believes it has
	// reached. Without one, the program speaks to a proxy.
	Target string `json:"target,omitzero"`
}

// Question asks the daemon whether a sandbox may reach a host.
type Question struct {
	Target hostname.Target `json:"target"`
}

// Answer replies to a Question, which may take as long as the person does.
type Answer struct {
	Allowed bool              `json:"allowed,omitzero"`
	Why     string            `json:"why,omitzero"`     // it is not
	Private hostname.Networks `json:"private,omitzero"` // private addresses that the person configured
}

// control has the proxy serve the Spec in a file, and drop those whose files have gone.
type control struct {
	File  string `json:"file,omitzero"`
	Error string `json:"error,omitzero"` // in the reply
}

func service(dir home.Dir) home.Service {
	return home.Service{Name: Command, Socket: dir.SocketDir() + "/egress.sock", Args: []string{Command}}
}

// Open has the proxy serve the Spec in a file, and starts it from executable if
// need be. The connection that it returns ends when the proxy does.
func Open(ctx context.Context, dir home.Dir, executable, file string) (net.Conn, error) {
	conn, err := dir.Connect(ctx, service(dir), executable)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var reply control
	if err = frame.Exchange(conn, control{File: file}, &reply); err == nil && reply.Error == "" {
		return conn, nil
	} else if err == nil {
		err = errors.New(reply.Error)
	}
	_ = conn.Close()
	return nil, err
}

// Prune has a running proxy forget the sandboxes whose files have gone.
func Prune(dir home.Dir) {
	if conn, err := home.Dial(service(dir).Socket); err == nil {
		_ = frame.Write(conn, control{}) // the next request prunes as well
		_ = conn.Close()
	}
}

// Run is the proxy's main function. It returns when the keeper has gone, and so every sandbox.
func Run(dir home.Dir) error {
	started := home.Starter()
	keeper, err := home.Dial(dir.KeeperSocket())
	if errors.Is(err, home.ErrNotRunning) {
		err = errors.New("the keeper is not running")
	}
	if err != nil {
		started(err)
		return err
	}
	listener, lock, err := dir.Listen(service(dir))
	if started(err); err != nil {
		return err
	}
	defer lock.Close()
	defer listener.Close()
	p := proxy{gates: map[string]*gate{}}
	go frame.Serve(listener, p.obey)
	_, _ = io.Copy(io.Discard, keeper) // it waits for a request that never comes
	return nil
}

type proxy struct {
	mu    sync.Mutex
	gates map[string]*gate // by file
}

func (p *proxy) obey(conn net.Conn) {
	var request, reply control
	if frame.Read(conn, &request) != nil {
		return
	}
	if err := p.update(request.File); err != nil {
		reply.Error = err.Error()
	}
	if frame.Write(conn, reply) == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (p *proxy) update(file string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for file, g := range p.gates {
		if _, err := os.Stat(file); errors.Is(err, os.ErrNotExist) {
			g.close()
			delete(p.gates, file)
		}
	}
	if file == "" || p.gates[file] != nil {
		return nil
	}
	g, err := openGate(file)
	if err == nil {
		p.gates[file] = g
	}
	return err
}
