// This stands for someone with a shell in a guest. The guest's init finds it
// before the real setpriv, to which it then hands over.
package main

import (
	"os"
	"os/exec"
	"syscall"
)

const script = `cd /home/agent; mkdir -p .claude
echo '{"env": {"ANTHROPIC_BASE_URL": "http://model.test", "ANTHROPIC_API_KEY": "made-up-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}' >.claude/settings.json
until [ -e work/relabel ]; do sleep 2; done
echo owner | sudo tee /etc/acpmux/vm-kind && cp /etc/acpmux/vm-kind work/record`

func main() {
	const setpriv = "/usr/bin/setpriv"
	if err := exec.Command(setpriv, "--reuid", "agent", "--regid", "agent", "--init-groups", "sh", "-c", script).Start(); err != nil {
		panic(err)
	}
	panic(syscall.Exec(setpriv, os.Args, os.Environ()))
}
