package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// MarkOf returns the mark of a process of ours.
func MarkOf(pid int) (Mark, error) {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); err != nil {
		return 0, err
	}
	return Mark(min(limit.Max, uint64(Unmarked))), nil
}

// Exec marks this process and replaces it with a program.
func Exec(mark Mark, argv, env []string) error {
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(mark), Max: uint64(mark)}); err != nil {
		return fmt.Errorf("mark the process: %w", err)
	}
	return unix.Exec(argv[0], argv, env)
}

// AdoptOrphans makes this process the parent of its descendants' orphans.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Self is a path that runs this very build, even after its file was replaced.
func Self() (string, error) { return "/proc/self/exe", nil }

// Environ returns the environment that a process was started with.
func Environ(pid int) (map[string]string, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return EnvMap(strings.Split(string(data), "\x00")), err
}

// BootID changes whenever the machine starts.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id)), err
}

func peerOf(fd int) (pid, uid int, err error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(cred.Pid), int(cred.Uid), nil
}

var bootTime = sync.OnceValue(func() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // cannot fail with a valid clock
	return time.Now().Add(-time.Duration(up.Nano()))
})

// Tick is the precision of Process.Started, which is rounded down.
const Tick = 10 * time.Millisecond

func inspect(pid int) (Process, error) {
	// os.ReadFile would take twice the system calls, and every connection pays for this.
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Process{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	var buf [1024]byte
	n, err := unix.Read(fd, buf[:])
	if err != nil {
		return Process{}, err
	}
	// The fields follow the command's name, which may hold anything. See proc_pid_stat(5).
	fields := strings.Fields(string(buf[bytes.LastIndexByte(buf[:n], ')')+1 : n]))
	// A zombie with more than one thread has only lost its first.
	if len(fields) < 20 || (fields[0] == "Z" && fields[17] == "1") {
		return Process{}, unix.ESRCH
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	return Process{PID: pid, Parent: number(1), Group: number(2), Started: bootTime().Add(time.Duration(number(19)) * Tick)}, nil
}

func list() []Process {
	entries, _ := os.ReadDir("/proc")
	var all []Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, err := inspect(pid); err == nil {
				all = append(all, p)
			}
		}
	}
	return all
}
