package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// Door is the path of the socket on which a sandbox's first process takes
// requests. It is out of the sandbox's sight, so the agent cannot point it elsewhere.
type Door string

// knock is a request at a Door, for one thing. A sandbox outlives upgrades, so
// these messages may gain fields but never change.
type knock struct {
	Start *start   `json:"start,omitzero"`
	Run   *Command `json:"run,omitzero"`
	Port  int      `json:"port,omitzero"` // to connect to, on the sandbox's loopback
	Read  string   `json:"read,omitzero"`
	Limit int64    `json:"limit,omitzero"`
	Write string   `json:"write,omitzero"`
	Data  []byte   `json:"data,omitzero"`
}

// answer replies to a knock. Run gets many, of which the last has Exit.
type answer struct {
	Failure string `json:"failure,omitzero"`
	Missing bool   `json:"missing,omitzero"` // the failure is that a file does not exist
	Sound   bool   `json:"sound,omitzero"`   // the sandbox is not to blame for it
	Data    []byte `json:"data,omitzero"`
	Exit    *int   `json:"exit,omitzero"`
}

// Command is a program to run in a sandbox.
type Command struct {
	Argv []string          `json:"argv"` // Argv[0] is a path
	Env  map[string]string `json:"env"`  // for Run, on top of the agent's
	Dir  string            `json:"dir"`
}

// start is the first knock.
type start struct {
	Command          // with no Argv, only the canary is tried
	Canary  canary   `json:"canary"`
	Proxy   string   `json:"proxy"`            // the egress proxy's socket
	Port    int      `json:"port,omitzero"`    // on which to stand for it, or 0 for any
	Bridges []string `json:"bridges,omitzero"` // "host:port" of the machine's loopback, to appear on the sandbox's
}

// insideError is a failure that the first process reported.
type insideError answer

func (e insideError) Error() string        { return fmt.Sprintf("%.2000s", e.Failure) }
func (e insideError) Is(target error) bool { return e.Missing && target == fs.ErrNotExist }

// open knocks, and returns the first answer and the connection.
func (d Door) open(ctx context.Context, k knock) (net.Conn, answer, error) {
	var a answer
	conn, err := home.Dial(string(d))
	if errors.Is(err, home.ErrNotRunning) {
		err = errors.New("the sandbox has ended")
	}
	if err != nil {
		return nil, a, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = frame.Exchange(conn, k, &a); err == nil && a.Failure != "" {
		err = insideError(a)
	}
	if err != nil {
		_ = conn.Close()
		return nil, a, err
	}
	return conn, a, nil
}

func (d Door) ask(ctx context.Context, k knock) ([]byte, error) {
	conn, a, err := d.open(ctx, k)
	if err != nil {
		return nil, err
	}
	return a.Data, conn.Close()
}

// ReadFile is the function ReadFile with the sandbox's rights.
func (d Door) ReadFile(path string, limit int64) ([]byte, error) {
	return d.ask(context.Background(), knock{Read: path, Limit: limit})
}

// WriteFile is the function WriteFile with the sandbox's rights.
func (d Door) WriteFile(path string, data []byte) error {
	_, err := d.ask(context.Background(), knock{Write: path, Data: data})
	return err
}

// Dial connects to a port on the sandbox's loopback.
func (d Door) Dial(ctx context.Context, port int) (net.Conn, error) {
	conn, _, err := d.open(ctx, knock{Port: port})
	return conn, err
}

// RunCommand is the hidden command that runs StandIn.
const RunCommand = "sandbox-run"

const envErrand = "ACPMUX_SANDBOX_ERRAND"

type errand struct {
	Door    Door    `json:"door"`
	Command Command `json:"command"`
}

// StandIn returns the process that stands outside for a command in the sandbox:
// it prints what that prints and ends as that ends, and ending it ends the command.
func (d Door) StandIn(executable string, c Command) (argv, env []string) {
	return []string{executable, RunCommand}, []string{envErrand + "=" + string(jsonrpc.Marshal(errand{d, c}))}
}

// StandIn is the main function of Door.StandIn's process, and returns its exit code.
func StandIn() int {
	var e errand
	var conn net.Conn
	var a answer
	err := jsonrpc.Unmarshal([]byte(os.Getenv(envErrand)), &e)
	if err == nil {
		conn, a, err = e.Door.open(context.Background(), knock{Run: &e.Command})
	}
	for ; err == nil; err = frame.Read(conn, &a) {
		if _, _ = os.Stdout.Write(a.Data); a.Exit != nil {
			return *a.Exit
		}
		a = answer{}
	}
	fmt.Fprintln(os.Stderr, "acpmux sandbox:", err)
	return 127
}
