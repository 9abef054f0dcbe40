//go:build sandbox && linux

package sandbox

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

// lab is a rig whose scripted agent can keep its record from inside a sandbox.
type lab struct{ *rig.Rig }

func newLab(t *testing.T) lab {
	t.Parallel()
	l := lab{rig.New(t)}
	for _, tool := range []string{"bwrap", "git", "curl", "grep", "mv", "ln", "chmod", "id"} {
		l.Provide(tool)
	}
	l.configure(nil)
	l.Write(l.Path("user", ".gitconfig"), "[user]\nname = A Tester\nemail = tester@example.com\n[credential]\nhelper = made-up-helper\n")
	return l
}

func (l lab) configure(more rig.Object) {
	settings := rig.Object{"write": []string{l.Path("agent")}}
	maps.Copy(settings, more)
	l.Configure(rig.Object{"sandbox": settings})
}

// start makes a sandboxed session of the scripted agent, which approves all that a policy can.
func (l lab) start(name string, flags ...string) rig.Session {
	l.T.Helper()
	l.OK(append([]string{"new", "-d", "-n", name, "--sandbox", "--policy", "approve-all"}, flags...)...)
	return l.Find(name)
}

// run is the step that runs a shell command.
func run(command string) string { return "run " + strconv.Quote(command+" 2>&1") }

// works requires a command to succeed in a session, and returns its output.
func (l lab) works(s rig.Session, command string) string {
	l.T.Helper()
	output, ok := strings.CutSuffix(s.Say(run("("+command+")")), "exit 0\n")
	if !ok {
		l.T.Fatalf("%s failed: %s", command, output)
	}
	return output
}

// fails requires each command to fail in a session, though it was found.
func (l lab) fails(s rig.Session, commands ...string) {
	l.T.Helper()
	for _, command := range commands {
		if output := s.Say(run("(" + command + ")")); strings.HasSuffix(output, "exit 0\n") || strings.HasSuffix(output, "exit 127\n") {
			l.T.Errorf("%s gave: %s", command, output)
		}
	}
}

// git runs git as the person does.
func (l lab) git(args ...string) string {
	l.T.Helper()
	output, err := l.Program(l.Path("bin", "git"), args...).CombinedOutput()
	if err != nil {
		l.T.Fatalf("git %v: %v: %s", args, err, output)
	}
	return string(output)
}

func (l lab) repository() {
	l.git("init", "-q", "-b", "main")
	l.git("commit", "-q", "--allow-empty", "-m", "first")
}

// put writes a file, and makes its folder.
func (l lab) put(path, content string) {
	l.T.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.Work, path)
	}
	rig.Check(l.T, os.MkdirAll(filepath.Dir(path), 0o700))
	l.Write(path, content)
}

// held returns the content of the files that were moved aside from a path.
func (l lab) held(path string) (contents []string) {
	files, _ := filepath.Glob(l.Home.Path("projects", "*", "held", "*", path))
	for _, file := range files {
		contents = append(contents, l.Read(file))
	}
	return contents
}

func warnings(s rig.Session) string { return string(jsonrpc.Marshal(s.Events(protocol.KindWarning))) }

func goRoot(t *testing.T) string {
	output, err := exec.Command("go", "env", "GOROOT").Output()
	rig.Check(t, err)
	return strings.TrimSpace(string(output))
}
