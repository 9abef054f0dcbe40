package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/proc"
)

// InitCommand is the hidden command that runs Init.
const InitCommand = "sandbox-init"

// doorFD is where Init finds its Door, listening: see keeper.Spec.Listen.
const doorFD = 4

// inside is the state of a sandbox's first process.
type inside struct {
	env map[string]string // the agent's

	mu    sync.Mutex
	exits map[int]chan int // by process id
}

// Init is the main function of a sandbox's first process, and returns the agent's exit code.
func Init() int {
	debug.SetGCPercent(25)
	file := os.NewFile(doorFD, "door")
	door, err := net.FileListener(file)
	var conn net.Conn
	var k knock
	if err == nil {
		_ = file.Close()
		conn, err = door.Accept()
	}
	if err == nil {
		err = frame.Read(conn, &k)
	}
	if err != nil || k.Start == nil {
		fmt.Fprintln(os.Stderr, "acpmux sandbox: only the daemon runs this:", err)
		return 1
	}
	in := &inside{env: k.Start.Env, exits: map[int]chan int{}}
	if err := prove(k.Start.Canary); err != nil || len(k.Start.Argv) == 0 {
		reply(conn, nil, err)
		return 1
	}
	exit, err := in.start(k.Start)
	if err != nil {
		_ = frame.Write(conn, answer{Failure: err.Error(), Sound: true})
		return 1
	}
	reply(conn, nil, nil)
	_ = conn.Close()
	go frame.Serve(door, in.serve)
	return <-exit
}

func prove(c canary) error {
	if err := seal(); err != nil {
		return err
	} else if err := c.try(); err != nil {
		return fmt.Errorf("it does not confine: %w", err)
	}
	return nil
}

func reply(conn net.Conn, data []byte, err error) {
	a := answer{Data: data, Missing: errors.Is(err, fs.ErrNotExist)}
	if err != nil {
		a.Failure = err.Error()
	}
	_ = frame.Write(conn, a) // whoever asked has gone
}

func (in *inside) start(s *start) (<-chan int, error) {
	for _, target := range s.Bridges {
		_, port, _ := net.SplitHostPort(target)
		if _, err := bridge(port, s.Proxy, target); err != nil {
			return nil, fmt.Errorf("bring %s into the sandbox: %w; use a port above 1023", target, err)
		}
	}
	proxy, err := bridge(strconv.Itoa(s.Port), s.Proxy, "")
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		in.env[name] = "http://" + proxy.String()
	}

	// An agent that signals every process it sees must not end its own sandbox.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		for range children {
			in.reap()
		}
	}()
	_, exit, err := in.spawn(Command{Argv: s.Argv, Dir: s.Dir}, []uintptr{0, 1, 2})
	return exit, err
}

// bridge passes the connections to a loopback port on to the egress proxy.
func bridge(port, proxy, target string) (net.Addr, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:"+port)
	if err != nil {
		return nil, err
	}
	go frame.Serve(listener, func(conn net.Conn) {
		out, err := home.Dial(proxy)
		// The proxy starts beside the agent, and the daemon replaces one that died.
		for wait := time.Millisecond; err != nil && wait < 10*time.Second; wait *= 2 {
			time.Sleep(wait)
			out, err = home.Dial(proxy)
		}
		if err != nil {
			return
		}
		defer out.Close()
		if frame.Write(out, egress.Greeting{Target: target}) == nil {
			frame.Join(conn, out)
		}
	})
	return listener.Addr(), nil
}

func (in *inside) spawn(c Command, files []uintptr) (pid int, exit chan int, err error) {
	env := maps.Clone(in.env)
	maps.Copy(env, c.Env)
	env["PWD"] = c.Dir
	in.mu.Lock() // so that reap cannot see the process before it is on record
	defer in.mu.Unlock()
	attr := &syscall.ProcAttr{Dir: c.Dir, Env: proc.EnvList(env), Files: files, Sys: &syscall.SysProcAttr{Setpgid: true}}
	if pid, err = syscall.ForkExec(c.Argv[0], c.Argv, attr); err != nil {
		return 0, nil, fmt.Errorf("run %s in %s: %w; if it needs files that the sandbox hides, add them to sandbox.read in config.json", c.Argv[0], c.Dir, err)
	}
	in.exits[pid] = make(chan int, 1)
	return pid, in.exits[pid], nil
}

// reap collects every process that has exited, orphans included.
func (in *inside) reap() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if pid <= 0 {
			return
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if exit := in.exits[pid]; exit != nil {
			exit <- code
			delete(in.exits, pid)
		}
	}
}

func (in *inside) serve(conn net.Conn) {
	var k knock
	switch err := frame.Read(conn, &k); {
	case err != nil:
	case k.Read != "":
		data, err := ReadFile(k.Read, k.Limit)
		reply(conn, data, err)
	case k.Write != "":
		reply(conn, nil, WriteFile(k.Write, k.Data))
	case k.Run != nil:
		if err := in.run(conn, *k.Run); err != nil {
			reply(conn, nil, err)
		}
	case k.Port != 0:
		server, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(k.Port))
		if err != nil {
			server, err = net.Dial("tcp", "[::1]:"+strconv.Itoa(k.Port))
		}
		if err != nil {
			reply(conn, nil, fmt.Errorf("nothing listens on port %d in the sandbox", k.Port))
			return
		}
		defer server.Close()
		reply(conn, nil, nil)
		frame.Join(conn, server)
	default:
		reply(conn, nil, errors.New("this sandbox is too old for that; stop the session, and the next prompt starts a new one"))
	}
}

// run sends a command's output and exit code, and kills it if whoever asked hangs up first.
func (in *inside) run(conn net.Conn, c Command) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	pid, exit, err := in.spawn(c, []uintptr{null.Fd(), input.Fd(), input.Fd()})
	_ = input.Close()
	if err != nil {
		return err
	}
	hungUp, ended := make(chan struct{}), make(chan int, 1)
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(hungUp)
	}()
	go func() {
		var code int
		select {
		case <-hungUp:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			code = <-exit
		case code = <-exit:
		}
		// What it left running may keep the pipe open.
		_ = output.SetReadDeadline(time.Now().Add(time.Second))
		ended <- code
	}()
	for buf := make([]byte, 64<<10); ; {
		n, err := output.Read(buf)
		if err != nil {
			break
		}
		reply(conn, buf[:n], nil)
	}
	_ = frame.Write(conn, answer{Exit: new(<-ended)})
	_ = output.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, output)
	return nil
}
