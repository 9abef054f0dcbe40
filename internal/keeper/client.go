package keeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/acpmux/acpmux/internal/home"
)

// Client is the daemon's side. If the keeper dies, every process reads as Lost
// and the next Spawn starts a new keeper.
type Client struct {
	dir        home.Dir
	executable string

	mu        sync.Mutex
	pid       int // 0 while there is no keeper
	processes map[string]*Process
}

// Process is one of the keeper's children.
type Process struct {
	PID  int
	Done <-chan struct{} // closed once Exit is set
	Exit Exit

	ended  context.Context
	finish func(Exit)
}

func newProcess(pid int) *Process {
	ended, end := context.WithCancel(context.Background())
	p := &Process{PID: pid, Done: ended.Done(), ended: ended}
	p.finish = func(exit Exit) {
		if ended.Err() == nil {
			p.Exit = exit
			end()
		}
	}
	return p
}

// OnExit runs fn in a goroutine of its own once the process has exited.
func (p *Process) OnExit(fn func(Exit)) { context.AfterFunc(p.ended, func() { fn(p.Exit) }) }

// Attach connects to the keeper, starting it from executable if need be.
func Attach(dir home.Dir, executable string) (*Client, error) {
	c := &Client{dir: dir, executable: executable, processes: map[string]*Process{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c, c.attach()
}

func (c *Client) attach() (err error) {
	// A keeper that is on its way out accepts and then hangs up.
	for range 3 {
		if c.pid != 0 {
			return nil
		}
		err = c.attachOnce()
	}
	return err
}

func (c *Client) attachOnce() error {
	conn, err := c.dir.Connect(context.Background(), c.dir.Keeper(), c.executable)
	if err != nil {
		return err
	}
	from := newReceiver(conn)
	hello, err := exchange(from, request{Op: opAttach, Executable: c.executable})
	if err != nil {
		_ = conn.Close()
		return err
	}
	c.pid = hello.PID
	for _, r := range hello.Processes {
		p := newProcess(r.PID)
		if c.processes[r.ID] = p; r.Exit != nil {
			p.finish(*r.Exit)
		}
	}
	go c.listen(from)
	return nil
}

func (c *Client) listen(from *receiver) {
	defer from.conn.Close()
	for {
		var r report
		if from.receive(&r) != nil {
			break
		}
		c.mu.Lock()
		if p := c.processes[r.ID]; p != nil && r.Exit != nil {
			p.finish(*r.Exit)
		}
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		p.finish(Exit{Lost: true})
	}
	c.pid = 0
	clear(c.processes)
}

func exchange(from *receiver, req request) (reply, error) {
	var r reply
	err := send(from.conn, req)
	if err == nil {
		err = from.receive(&r)
	}
	if err == nil && r.Error != "" {
		err = errors.New(r.Error)
	}
	return r, err
}

func (c *Client) call(req request) (reply, []int, error) {
	conn, err := home.Dial(c.dir.KeeperSocket())
	if errors.Is(err, home.ErrNotRunning) {
		err = errHungUp
	}
	if err != nil {
		return reply{}, nil, err
	}
	defer conn.Close()
	from := newReceiver(conn)
	r, err := exchange(from, req)
	if err != nil {
		closeAll(from.fds)
		return r, nil, err
	}
	return r, from.fds, nil
}

// PID returns the keeper's process id, or 0 if it has died.
func (c *Client) PID() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pid
}

// IDs lists the processes on record.
func (c *Client) IDs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.processes))
}

// Process returns the process with that id, or nil.
func (c *Client) Process(id string) *Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[id]
}

// Spawn starts a process, unless one with that id is on record. An agent's Files come from Open.
func (c *Client) Spawn(id string, spec Spec) (*Process, error) {
	c.mu.Lock()
	err := c.attach()
	p, known := c.processes[id]
	if err == nil && !known {
		p = newProcess(0) // first, since its exit may overtake the reply
		c.processes[id] = p
	}
	c.mu.Unlock()
	if err != nil || known {
		return p, err
	}
	r, fds, err := c.call(request{Op: opSpawn, ID: id, Spec: spec})
	closeAll(fds)
	if err != nil {
		c.forget(id)
		return nil, err
	}
	p.PID = r.PID
	return p, nil
}

// Open returns new descriptors for an agent's Files. The caller closes them.
func (c *Client) Open(id string) (Files, error) {
	_, fds, err := c.call(request{Op: opOpen, ID: id})
	if err != nil {
		return Files{}, err
	}
	if len(fds) != maxFiles {
		closeAll(fds)
		return Files{}, fmt.Errorf("got %d of an agent's %d descriptors; raise the limit on open files", len(fds), maxFiles)
	}
	return Files{Stdin: fds[0], Stdout: fds[1], Stderr: fds[2], Shared: fds[3]}, nil
}

// End returns once a process and all it started are gone.
func (c *Client) End(id string) error { return c.tell(request{Op: opEnd, ID: id}) }

// Release ends a process and takes it off the record.
func (c *Client) Release(id string) error {
	defer c.forget(id)
	return c.tell(request{Op: opRelease, ID: id})
}

// Detach says that this daemon is leaving on purpose and must not be restarted.
func (c *Client) Detach() error { return c.tell(request{Op: opDetach}) }

// Quit ends the keeper and all its children.
func (c *Client) Quit() error { return c.tell(request{Op: opQuit}) }

// tell makes a request that a dead keeper has no need of.
func (c *Client) tell(req request) error {
	if _, _, err := c.call(req); err != nil && !errors.Is(err, errHungUp) {
		return fmt.Errorf("keeper %s: %w", req.Op, err)
	}
	return nil
}

func (c *Client) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.processes, id)
}
