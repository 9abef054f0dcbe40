// Package keeper is the parent of every agent. It holds a copy of each one's
// pipes, so that agents outlive the daemon, and restarts a daemon that crashed.
//
// It is not on the data path and knows nothing of ACP. An upgrade leaves it
// running, so its messages may gain fields but never change the ones they have.
package keeper

import (
	"errors"
	"io"
	"net"

	"golang.org/x/sys/unix"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/proc"
	"github.com/acpmux/acpmux/protocol"
)

// Each connection carries one request and its reply. That of opAttach then
// stays open: the keeper sends a report for each exit, and takes its closing,
// unless opDetach came first, for a crash.
const (
	opAttach  = "attach"
	opDetach  = "detach"
	opSpawn   = "spawn"
	opOpen    = "open"
	opEnd     = "end"
	opRelease = "release"
	opQuit    = "quit"
)

type request struct {
	Op         string `json:"op"`
	ID         string `json:"id,omitzero"`
	Spec       Spec   `json:"spec,omitzero"`
	Executable string `json:"executable,omitzero"` // to restart the daemon from
}

type reply struct {
	Error     string   `json:"error,omitzero"`
	PID       int      `json:"pid,omitzero"`
	Processes []report `json:"processes,omitzero"`
}

type report struct {
	ID   string `json:"id"`
	PID  int    `json:"pid"`
	Exit *Exit  `json:"exit,omitzero"`
}

// Spec describes a process to start.
type Spec struct {
	Argv []string  `json:"argv"` // Argv[0] is a path
	Env  []string  `json:"env"`
	Dir  string    `json:"dir"`
	Mark proc.Mark `json:"mark"`
	// Output makes the process a command that writes to this file. Without it
	// the process is an agent: it gets pipes, and all that bears its mark ends with it.
	Output string `json:"output,omitzero"`
	// Shared is the size of the memory to keep beside an agent's pipes.
	Shared int64 `json:"shared,omitzero"`
	// Listen is the path of a unix socket that the process gets as descriptor 4, listening.
	Listen string `json:"listen,omitzero"`
}

// Exit is how a process ended.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitzero"`
	Lost   bool   `json:"lost,omitzero"` // the keeper died, so the rest is unknown
}

// Files are an agent's descriptors, in the order they travel.
type Files struct{ Stdin, Stdout, Stderr, Shared int }

const maxFiles = 4

func send(conn *net.UnixConn, message any, fds ...int) error {
	line := append(jsonrpc.Marshal(message), '\n')
	if len(fds) == 0 {
		_, err := conn.Write(line)
		return err
	}
	_, _, err := conn.WriteMsgUnix(line, unix.UnixRights(fds...), nil) // such replies are short
	return err
}

// receiver reads messages and gathers the descriptors that come with them.
type receiver struct {
	conn  *net.UnixConn
	lines *jsonrpc.Reader
	fds   []int
}

func newReceiver(conn *net.UnixConn) *receiver {
	r := &receiver{conn: conn}
	r.lines = jsonrpc.NewReader(r, protocol.MaxMessage)
	return r
}

var errHungUp = errors.New("the keeper's connection closed")

func (r *receiver) Read(p []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	n, controlLen, _, _, err := r.conn.ReadMsgUnix(p, control)
	if errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) {
		return 0, errHungUp
	} else if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		r.fds = append(r.fds, fds...)
	}
	return n, err
}

func (r *receiver) receive(into any) error {
	line, err := r.lines.Next()
	if err != nil {
		return err
	}
	return jsonrpc.Unmarshal(line, into)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
