package cli

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

func parallel(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

// TestScripts runs the transcripts. Prompts are scripts for package testagent.
func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Built(t)
	testscript.Run(t, testscript.Params{
		Dir:      "testdata",
		Deadline: time.Now().Add(4 * rig.Patience),
		Setup: func(env *testscript.Env) error {
			r := rig.New(env.T().(testing.TB))
			r.Work, env.Values["rig"] = env.WorkDir, r
			for name, value := range r.Env {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// acpmux ARGS must succeed.
			"acpmux": func(ts *testscript.TestScript, _ bool, args []string) { exits(ts, 0, args) },
			// exits CODE acpmux ARGS must end with that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code, err := strconv.Atoi(args[0])
				ts.Check(err)
				exits(ts, code, args[2:])
			},
			// requests NAME N waits for N open requests, and puts their ids in $ID1 and so on.
			"requests": func(ts *testscript.TestScript, _ bool, args []string) {
				n, err := strconv.Atoi(args[1])
				ts.Check(err)
				for i, pending := range rigOf(ts).Find(args[0]).AwaitPending(n) {
					ts.Setenv("ID"+strconv.Itoa(i+1), pending.PermissionID)
				}
			},
			// queued NAME N waits for N queued prompts.
			"queued": func(ts *testscript.TestScript, _ bool, args []string) {
				rigOf(ts).Find(args[0]).Await("a queue of "+args[1], func(d protocol.Detail) bool { return strconv.Itoa(d.Queued) == args[1] })
			},
		},
	})
}

func rigOf(ts *testscript.TestScript) *rig.Rig { return ts.Value("rig").(*rig.Rig) }

func exits(ts *testscript.TestScript, want int, args []string) {
	code, err := 0, ts.Exec("acpmux", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); code != want {
		ts.Fatalf("exit code %d, want %d", code, want)
	}
}
