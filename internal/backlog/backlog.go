// Package backlog gives a socket writes that never wait.
//
// What the kernel takes at once goes out on the caller's goroutine. The rest is
// kept, in order, for a goroutine that lives only until it is sent. Nothing here
// bounds that rest: callers look at Pending and hold back.
package backlog

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/acpmux/acpmux/internal/quick"
)

// Socket is a connection with a descriptor of its own.
type Socket interface {
	net.Conn
	syscall.Conn
}

// Conn is a Socket whose Write never waits. It is safe for concurrent use.
type Conn struct {
	net.Conn
	raw     syscall.RawConn
	pending atomic.Int64

	mu       sync.Mutex
	drained  sync.Cond
	queue    []byte
	flushing bool
	corked   bool
	err      error

	// A closure made for each write would be allocated for each.
	try     func(fd uintptr)
	trying  []byte
	written int
	tryErr  error

	reading struct {
		sync.Mutex
		try  func(fd uintptr) bool
		into []byte
		n    int
		err  error
	}
}

// New wraps a socket.
func New(socket Socket) (*Conn, error) {
	raw, err := socket.SyscallConn()
	c := &Conn{Conn: socket, raw: raw}
	c.drained.L = &c.mu
	c.try = func(fd uintptr) { c.written, c.tryErr = quick.Write(fd, c.trying) }
	c.reading.try = func(fd uintptr) bool {
		for r := &c.reading; ; {
			if r.n, r.err = quick.Read(fd, r.into); !errors.Is(r.err, syscall.EINTR) {
				return !errors.Is(r.err, syscall.EAGAIN)
			}
		}
	}
	return c, err
}

// Read waits as any socket's does.
func (c *Conn) Read(p []byte) (int, error) {
	r := &c.reading
	r.Lock()
	defer r.Unlock()
	r.into = p
	err := c.raw.Read(r.try)
	switch r.into = nil; {
	case err != nil:
		return 0, err
	case r.err != nil:
		return 0, r.err
	case r.n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return r.n, nil
}

// Write sends p, now or later. An error is that of an earlier write.
func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return 0, c.err
	case c.flushing:
		c.pending.Add(int64(len(p)))
		fallthrough
	case c.corked:
		c.queue = append(c.queue, p...)
	default:
		c.send(p)
	}
	return len(p), nil
}

// Together makes one system call of the writes that write makes. Calls must not overlap.
func (c *Conn) Together(write func()) {
	c.mu.Lock()
	c.corked = true
	c.mu.Unlock()
	write()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.corked = false; !c.flushing && len(c.queue) > 0 {
		gathered := c.queue
		c.queue = nil
		if c.send(gathered); !c.flushing && cap(gathered) <= keptBuffer {
			c.queue = gathered[:0]
		}
	}
}

const keptBuffer = 256 << 10

// send needs the lock and an empty queue.
func (c *Conn) send(p []byte) {
	c.trying = p
	err := c.raw.Control(c.try)
	c.trying = nil
	switch {
	case err != nil:
		c.err = err
	case c.tryErr != nil && !errors.Is(c.tryErr, syscall.EAGAIN) && !errors.Is(c.tryErr, syscall.EINTR):
		c.err = c.tryErr
	case max(c.written, 0) < len(p):
		c.queue, c.flushing = append(c.queue, p[max(c.written, 0):]...), true
		c.pending.Store(int64(len(c.queue)))
		go c.flush()
	}
}

func (c *Conn) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) > 0 && c.err == nil {
		batch := c.queue
		c.queue = nil
		c.mu.Unlock()
		_, err := c.Conn.Write(batch)
		c.mu.Lock()
		c.err = err
		c.pending.Add(-int64(len(batch)))
	}
	c.queue, c.flushing = nil, false
	c.pending.Store(0)
	c.drained.Broadcast()
}

// Pending is how many bytes wait for the other end to read.
func (c *Conn) Pending() int64 { return c.pending.Load() }

// Drain waits until none do, and reports false if they never will be sent.
func (c *Conn) Drain() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.flushing {
		c.drained.Wait()
	}
	return c.err == nil
}

// Open reports whether the other end of a unix socket can still be written to,
// which tells one that has only finished sending from one that has gone.
func (c *Conn) Open() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && !c.flushing {
		c.send(nil)
	}
	return c.err == nil
}
