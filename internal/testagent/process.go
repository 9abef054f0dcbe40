package testagent

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

const shell = "/bin/sh"

func (t *turn) runCommand(command string) error {
	cmd := exec.CommandContext(t.ctx, shell, "-c", command)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err
	}
	t.sayLine("%sexit %d", output, cmd.ProcessState.ExitCode())
	return nil
}

func (t *turn) spawn(command string) error {
	cmd := exec.Command(shell, "-c", command)
	if err := cmd.Start(); err != nil {
		return err
	}
	t.record(KindChild, strconv.Itoa(cmd.Process.Pid))
	go func() { _ = cmd.Wait() }() // only reaps it
	return nil
}

// detach lets a shell in a new session start the command and exit, which cuts
// every tie of ancestry, group and session to the agent.
func (t *turn) detach(command string) error {
	cmd := exec.Command(shell, "-c", shell+` -c "$0" >/dev/null 2>&1 & echo $!`, command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pid, err := cmd.Output()
	if err == nil {
		t.record(KindChild, strings.TrimSpace(string(pid)))
	}
	return err
}
