package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func example() *Layout {
	return &Layout{writable: map[string]bool{"/usr": false, "/usr/bin": false, "/p": true, "/p/plain": true, `/p/a"/b/.envrc`: false}}
}

func TestFoldersAboveAProtectedFileArePinned(t *testing.T) {
	want := []mount{{"/p", true}, {`/p/a"`, true}, {`/p/a"/b`, true}, {`/p/a"/b/.envrc`, false}, {"/usr", false}}
	if got := example().mounts(); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// This checks only the text. No test runs it.
func TestSeatbeltFollowsTheLayout(t *testing.T) {
	rest := Seatbelt(example(), "/sockets", 4000)
	for _, next := range []string{
		"UNTESTED", "(deny default)", `(remote ip "localhost:4000") (remote unix-socket (subpath "/sockets"))`,
		`(allow file-read* file-write* (subpath "/p"))`, `(deny file-write-unlink (literal "/p/a\"/b"))`,
		`(deny file-write* (subpath "/p/a\"/b/.envrc"))`, `(allow file-read* (subpath "/usr"))`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("%s is missing or out of order", next)
		}
	}
}

// makeTree makes files, and links where the content starts with "->". "ROOT" stands for the folder that it returns.
func makeTree(t *testing.T, files map[string]string) string {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for name, content := range files {
		path, content := filepath.Join(root, name), strings.ReplaceAll(content, "ROOT", root)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, link := strings.CutPrefix(content, "->"); err == nil && link {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o700)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestPathShowsToolchainsAndNothingBesideThem(t *testing.T) {
	root := makeTree(t, map[string]string{
		"home/.local/bin/tool": "->../../kit/node_modules/tool/main", "home/kit/node_modules/tool/main": "", "home/kit/.npmrc": "",
		"home/.local/lib/a": "", "home/.local/share/keyrings/a": "", "home/.ssh/key": "",
		"home/sdk/go/bin/go": "", "home/sdk/go/go.env": "", "home/other/bin": "->../.ssh",
		"home/project/bin/key": "->../../.ssh/key", "home/project/tools": "->../.ssh",
	})
	home := root + "/home"
	s := shower{Layout: newLayout(), private: []string{home}}
	s.writable[home+"/project"] = true
	s.showPath(strings.ReplaceAll("~/.local/bin:~/sdk/go/bin:~/other/bin:~/project/bin:~/project/tools:~:relative", "~", home))
	for path, want := range map[string]bool{
		".local/bin/tool": true, ".local/lib/a": true, "kit/node_modules/other": true, "sdk/go/src": true,
		".local/share/keyrings/a": false, "kit/.npmrc": false, ".ssh/key": false,
	} {
		if s.shows(filepath.Join(home, path)) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestGitPointerIsBelievedOnlyIfConfirmed(t *testing.T) {
	root := makeTree(t, map[string]string{
		"main/.git/worktrees/tree/gitdir": "ROOT/tree/.git\n", "main/.git/modules/sub/HEAD": "", "main/deep/file": "", ".git/HEAD": "",
		"tree/.git": "gitdir: ROOT/main/.git/worktrees/tree\n", "main/sub/.git": "gitdir: ../.git/modules/sub\n",
		"claims/.git": "gitdir: ROOT/main/.git/worktrees/tree\n", "points/.git": "gitdir: ROOT/main/.git\n", "links/.git": "->../main/.git", "plain/file": "",
	})
	for folder, want := range map[string]string{
		"main": "/main/.git", "main/deep": "/main/.git", "tree": "/main/.git", "main/sub": "/main/.git/modules/sub",
		"claims": "", "points": "", "links": "", "plain": "",
	} {
		if got := strings.TrimPrefix(findRepository(filepath.Join(root, folder), []string{root}).common, root); got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}

func TestSecret(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"OPENAI_API_KEY", "x"}: true, {"apiKey", "x"}: true, {"bearer_token", "x"}: true, {"GOPROXY", "direct,https://me:pw@a.test"}: true,
		{"MAX_THINKING_TOKENS", "1"}: false, {"keybindings", "x"}: false, {"PATH", "/bin"}: false, {"url", "https://a.test/@b"}: false,
	} {
		if Secret(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}
