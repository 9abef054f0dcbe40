package rig

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Alive reports whether a process runs. One that only waits to be reaped does not.
func Alive(pid int) bool {
	status := procFile(pid, "status")
	// The first thread reads as a zombie while the others still hold the files.
	return status != "" && (!strings.Contains(status, "State:\tZ") || !strings.Contains(status, "Threads:\t1\n"))
}

// Memory returns the bytes of a process that are resident.
func Memory(pid int) int {
	var size, resident int
	_, _ = fmt.Sscan(procFile(pid, "statm"), &size, &resident) // one that has ended has none
	return resident * os.Getpagesize()
}

// procFile returns "" for a process that has ended or is another user's.
func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(bytes.ReplaceAll(content, []byte{0}, []byte{' '}))
}

func processesUnder(dir string) map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc") // entries vanish while it is read
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		for _, link := range []string{"exe", "cwd"} {
			if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", pid, link)); strings.HasPrefix(path, dir) {
				found[pid] = strings.TrimSpace(procFile(pid, "cmdline"))
			}
		}
	}
	return found
}
