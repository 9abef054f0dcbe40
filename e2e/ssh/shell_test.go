//go:build ssh && linux

package ssh

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

const interactiveOnly = "case $- in *i*) ;; *) return;; esac\n"

// managed installs the box's agent as a version manager would: it and its node are in a folder that is on no PATH yet.
func managed(b *box) (onPath string) {
	b.Write(".nvm/bin/node", "#!/bin/sh\nexec "+b.Path(".nvm", "bin", "engine")+"\n")
	b.Write(".nvm/bin/engine", b.near.Read(b.Agent))
	b.Write(".nvm/bin/my-agent", "#!/usr/bin/env node\n")
	b.Configure(rig.Object{"harnesses": rig.Object{"test": rig.Object{"argv": []string{"my-agent"}}}})
	return "PATH=~/.nvm/bin:$PATH\n"
}

func requireAgent(r *rig.Rig, b *box) {
	r.T.Helper()
	found := rig.JSON[protocol.HarnessResult](r, "harness", "doctor", "test", "--host", "box")
	rig.Equal(r.T, found.Harnesses[0].Path, b.Path(".nvm", "bin", "my-agent"))
	rig.Equal(r.T, r.OK("run", "--host", "box", "--cwd", b.Work, "say found"), "found\n")
}

func TestCaseAgentNotFoundOverSSH(t *testing.T) {
	r, b := newBox(t)
	onPath := managed(b)
	rig.Contains(t, r.OK("host", "setup", "box"), "my-agent, which was not found")
	rig.Contains(t, r.Fails(1, "run", "--host", "box", "--cwd", b.Work, "hi"), "box: ", "my-agent", "looked in", "/usr/bin")
	b.Write(".bashrc", interactiveOnly+onPath)
	b.Sh("! command -v my-agent && acpmux daemon restart")
	requireAgent(r, b)
}

func TestCaseShellStartUpNoise(t *testing.T) {
	const noise = `printf 'Welcome\n{"jsonrpc":"2.0"\n\377\033]7;file://box/home\007'; echo warning >&2` + "\n"
	t.Run("a banner", func(t *testing.T) {
		r, b := newBox(t)
		b.Write(".bashrc", noise+managed(b)+"trap 'printf goodbye' EXIT\n")
		r.OK("host", "setup", "box")
		requireAgent(r, b)
	})
	t.Run("the probe is asked for input", func(t *testing.T) {
		r, b := newBox(t)
		b.Write(".bashrc", noise+interactiveOnly+"read -p 'Update? '; read < /dev/tty\n"+managed(b))
		r.OK("host", "setup", "box")
		requireAgent(r, b)
	})
	t.Run("the probe waits without end", func(t *testing.T) {
		r, b := readyBox(t)
		b.Write(".bashrc", noise+interactiveOnly+"sleep 1000\n")
		rig.Contains(t, r.Fails(1, "run", "--host", "box", "--cwd", b.Work, "hi"), "start-up files for something that waits")
		b.Write(".bashrc", "")
		rig.Equal(t, r.OK("run", "--host", "box", "--cwd", b.Work, "hi"), "hi\n")
	})
	t.Run("the link is asked for input", func(t *testing.T) {
		r, b := readyBox(t)
		b.Write(".bashrc", noise+"printf 'Update? '; read answer && touch answered\n")
		b.line.Cut()
		said := []string{"Update?", "start-up files for something that waits"}
		rig.Contains(t, r.Fails(1, "host", "update", "box"), said...)
		rig.Contains(t, r.AwaitHost("box", false).Problem, said...)
		b.Write(".bashrc", "")
		b.line.Cut()
		r.AwaitHost("box", true)
		rig.Equal(t, r.Exists(b.Path("answered")), false)
	})
}
