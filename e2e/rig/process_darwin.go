package rig

import (
	"os/exec"
	"strconv"
	"strings"
)

// Alive reports whether a process runs. One that only waits to be reaped does not.
func Alive(pid int) bool {
	state := ps(pid, "state")
	return state != "" && state[0] != 'Z'
}

// Memory returns the bytes of a process that are resident.
func Memory(pid int) int {
	kib, _ := strconv.Atoi(ps(pid, "rss")) // one that has ended has none
	return kib << 10
}

// ps returns "" for a process that has ended.
func ps(pid int, column string) string {
	output, _ := exec.Command("/bin/ps", "-ww", "-o", column+"=", "-p", strconv.Itoa(pid)).Output()
	return strings.TrimSpace(string(output))
}

func processesUnder(dir string) map[int]string {
	found, pid := map[int]string{}, 0
	output, _ := exec.Command("/usr/sbin/lsof", "-d", "cwd,txt", "-Fpn").Output() // it exits 1 if any process is out of reach
	for _, line := range strings.Split(string(output), "\n") {
		if id, ok := strings.CutPrefix(line, "p"); ok {
			pid, _ = strconv.Atoi(id)
		} else if strings.HasPrefix(line, "n"+dir) {
			found[pid] = ps(pid, "command")
		}
	}
	return found
}
