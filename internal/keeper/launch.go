package keeper

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/proc"
)

// LaunchCommand is the hidden command that runs Launch.
const LaunchCommand = "keeper-launch"

const controlFD = 3

// Launch is the first moment of every child: it takes the session's mark and
// becomes the program. Go offers no other way to set a limit between fork and
// exec. The spec arrives on a socket, which keeps it out of argv; an error goes
// back the same way, and a successful exec closes it.
func Launch() error {
	syscall.CloseOnExec(controlFD)
	control := os.NewFile(controlFD, "control")
	var spec Spec
	data, err := io.ReadAll(control)
	if err == nil {
		err = jsonrpc.Unmarshal(data, &spec)
	}
	if err == nil {
		err = os.Chdir(spec.Dir)
	}
	if err == nil {
		err = fmt.Errorf("run %s: %w", spec.Argv[0], proc.Exec(spec.Mark, spec.Argv, spec.Env))
	}
	fmt.Fprint(control, err)
	return err
}

// launching is a child that runs Launch.
type launching struct {
	pid     int
	fds     []int
	control *os.File
}

func launch(spec Spec) (*launching, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("no program to run")
	}
	self, err := proc.Self()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := descriptors(spec)
	defer closeAll(theirs)
	var pid int
	if err == nil {
		attr := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: true}}
		for _, fd := range theirs {
			attr.Files = append(attr.Files, uintptr(fd))
		}
		pid, err = syscall.ForkExec(self, []string{"acpmux", LaunchCommand}, attr)
	}
	if err != nil {
		closeAll(ours)
		return nil, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	last := len(ours) - 1
	return &launching{pid: pid, fds: ours[:last], control: os.NewFile(uintptr(ours[last]), "control")}, nil
}

// finish hands over the spec and waits for the exec.
func (l *launching) finish(spec Spec) error {
	conn, err := net.FileConn(l.control)
	_ = l.control.Close()
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write(jsonrpc.Marshal(spec)); err != nil {
		return err
	}
	if err := conn.(*net.UnixConn).CloseWrite(); err != nil {
		return err
	}
	failure, err := io.ReadAll(conn)
	if len(failure) > 0 {
		return errors.New(string(failure))
	}
	return err
}

// descriptors makes the child's stdin, stdout, stderr and control socket, and
// our ends: for an agent those of Files, and then the control socket. They stay
// bare numbers, since an os.File would wake the keeper on every message.
func descriptors(spec Spec) (ours, theirs []int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	keep := func(list *[]int, fd int, failure error) {
		if err = errors.Join(err, failure); failure == nil {
			syscall.CloseOnExec(fd)
			*list = append(*list, fd)
		}
	}
	pair := func(fds [2]int, failure error) {
		keep(&ours, fds[0], failure)
		keep(&theirs, fds[1], failure)
	}
	pipe := func() (fds [2]int, err error) {
		err = unix.Pipe(fds[:])
		return fds, err
	}
	if spec.Output == "" {
		// Input is a socket because only there can the kernel count what was sent; see conduit.
		pair(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
		pair(pipe())
		pair(pipe())
		shared, failure := sharedMemory()
		if keep(&ours, shared, failure); failure == nil {
			err = errors.Join(err, unix.Ftruncate(shared, spec.Shared))
		}
	} else {
		for _, path := range []string{os.DevNull, spec.Output, spec.Output} {
			fd, failure := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_APPEND, 0o600)
			keep(&theirs, fd, failure)
		}
	}
	pair(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
	if spec.Listen != "" {
		fd, failure := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if keep(&theirs, fd, failure); failure == nil {
			err = errors.Join(err, unix.Bind(fd, &unix.SockaddrUnix{Name: spec.Listen}), unix.Listen(fd, unix.SOMAXCONN))
		}
	}
	return ours, theirs, err
}
