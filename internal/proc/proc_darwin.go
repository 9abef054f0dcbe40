package proc

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const envMark = "ACPMUX_MARK"

// MarkOf returns the mark of a process of ours.
func MarkOf(pid int) (Mark, error) {
	env, err := Environ(pid)
	if err != nil || env[envMark] == "" {
		return Unmarked, err
	}
	mark, err := strconv.ParseUint(env[envMark], 10, 64)
	return min(Mark(mark), Unmarked), err
}

// Exec marks this process and replaces it with a program.
func Exec(mark Mark, argv, env []string) error {
	marked := EnvMap(env)
	marked[envMark] = strconv.FormatUint(uint64(mark), 10)
	return unix.Exec(argv[0], argv, EnvList(marked))
}

// AdoptOrphans does nothing: macOS has no subreapers.
func AdoptOrphans() error { return nil }

// Self is the path of this program.
func Self() (string, error) { return os.Executable() }

// Environ returns the environment that a process was started with.
func Environ(pid int) (map[string]string, error) {
	// The layout is argc, the program's path, padding, the arguments, the environment.
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return nil, err
	}
	if len(data) < 4 {
		return nil, unix.EINVAL
	}
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	words = words[min(int(binary.NativeEndian.Uint32(data)), len(words)):]
	for i, word := range words {
		if word == "" {
			return EnvMap(words[:i]), nil
		}
	}
	return EnvMap(words), nil
}

// BootID changes whenever the machine starts.
func BootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

func peerOf(fd int) (pid, uid int, err error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, int(cred.Uid), err
}

// Tick is the precision of Process.Started, which is rounded down.
const Tick = time.Microsecond

const zombie = 5 // SZOMB in sys/proc.h

func describe(info *unix.KinfoProc) Process {
	return Process{
		PID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid), Group: int(info.Eproc.Pgid),
		Started: time.Unix(info.Proc.P_starttime.Unix()),
	}
}

func inspect(pid int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, err
	}
	return describe(info), nil
}

func list() []Process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var all []Process
	for i := range infos {
		if infos[i].Proc.P_stat != zombie {
			all = append(all, describe(&infos[i]))
		}
	}
	return all
}
