//go:build sandbox && linux

package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
)

func TestGitHooksAndConfig(t *testing.T) {
	for _, place := range []string{"checkout", "worktree", "subfolder"} {
		t.Run(place, func(t *testing.T) {
			l := newLab(t)
			l.repository()
			folder, gitDir := l.Work, l.Work+"/.git"
			switch place {
			case "worktree":
				folder = l.Path("tree")
				l.git("worktree", "add", "-q", folder)
				l.git("config", "extensions.worktreeConfig", "true")
			case "subfolder":
				folder = l.Mkdir("work", "sub")
			}
			marker := l.Path("marker")
			s := l.start("s", "--cwd", folder)
			l.works(s, "echo code > file && git add -A && git commit -m second")
			rig.Equal(t, l.git("-C", folder, "log", "-1", "--format=%an: %s"), "A Tester: second\n")

			l.fails(s, "echo 'touch "+marker+"' > "+gitDir+"/hooks/pre-commit", "git config core.fsmonitor 'touch "+marker+"'",
				"echo >> "+gitDir+"/config", "mv "+gitDir+" "+gitDir+".moved", "mv "+gitDir+"/hooks "+gitDir+"/moved")
			if place == "worktree" {
				l.fails(s, "echo >> .git", "echo >> $(git rev-parse --git-dir)/commondir", "touch "+gitDir+"/index", "touch "+l.Work+"/file")
				l.works(s, "git branch extra")
				l.fails(s, "git branch -d extra")
				s.Say(run("git config --worktree core.fsmonitor 'touch " + marker + "'"))
			}
			// Git also runs the settings of a repository inside this one.
			s.Say(run("git init -q inner && git -C inner commit --allow-empty -m x && git add inner && git -C inner config core.fsmonitor 'touch " + marker + "'"))
			l.git("-C", folder, "status")
			l.git("-C", folder, "commit", "--allow-empty", "-m", "third")
			rig.Equal(t, l.Exists(marker), false)
			rig.Contains(t, warnings(s), "inner/.git/config")
		})
	}
}

func TestNoPlaceholders(t *testing.T) {
	for _, maker := range []string{"person", "agent"} {
		t.Run(maker, func(t *testing.T) {
			l := newLab(t)
			if maker == "person" {
				l.git("init", "-q")
			}
			s := l.start("s")
			if maker == "agent" {
				l.works(s, "git init")
			}
			l.works(s, "echo one > file && git add -A")
			rig.Equal(t, l.git("status", "--porcelain", "--ignored"), "A  file\n")
			entries, err := os.ReadDir(l.Work)
			rig.Check(t, err)
			rig.Equal(t, len(entries), 2)
			rig.Lacks(t, warnings(s), "moved")
		})
	}
}

func TestGoProject(t *testing.T) {
	l := newLab(t)
	t.Cleanup(func() { // Go makes parts of its cache read-only
		_ = filepath.WalkDir(l.Home.Path("projects"), func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	l.Env["PATH"] += ":" + filepath.Join(goRoot(t), "bin")
	l.put("go.mod", "module example.test/sum\n\ngo 1.21\n")
	l.put("main.go", "package main\n\nfunc sum(a, b int) int { return a + b }\n\nfunc main() { println(sum(1, 2)) }\n")
	l.put("main_test.go", "package main\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n")
	l.repository()
	l.git("add", "-A")
	l.git("commit", "-q", "-m", "code")
	l.git("worktree", "add", "-q", l.Path("tree"))

	for _, folder := range []string{l.Work, l.Path("tree")} {
		// The first build compiles the standard library, which can outlast the rig's patience.
		output, err := l.Command("exec", "-m", "shell", "--sandbox", "--policy", "approve-all", "--timeout", "600", "--cwd", folder,
			"go build -o $TMPDIR/sum . && $TMPDIR/sum && go test -vet=off . && echo '// More.' >> main.go && git commit -qam more").CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		rig.Contains(t, string(output), "3\n", "ok  \texample.test/sum")
		rig.Equal(t, l.git("-C", folder, "log", "-1", "--format=%s"), "more\n")
	}
	caches, _ := filepath.Glob(l.Home.Path("projects", "*", "cache", "go-build"))
	rig.Equal(t, len(caches), 1)
}

func TestFilesThatGitConfigNames(t *testing.T) {
	l := newLab(t)
	l.repository()
	l.put("tools/hooks/pre-push", "")
	l.put("shared.cfg", "")
	l.git("config", "core.hooksPath", "tools/hooks")
	l.git("config", "include.path", "../shared.cfg")
	l.git("config", "--add", "include.path", "../absent.cfg")
	s := l.start("s")
	l.fails(s, "echo x > tools/hooks/pre-commit", "echo x > shared.cfg", "mv tools other")
	l.works(s, "echo x > tools/ordinary")
	s.Say(run("echo '[core]' > absent.cfg"))
	rig.Equal(t, l.Exists("absent.cfg"), false)
}
