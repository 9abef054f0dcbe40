package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// homeTools are the places in a home where version managers keep toolchains, and no logins.
var homeTools = []string{
	".asdf", ".bun/bin", ".bun/install/global", ".cargo/bin", ".deno/bin", ".fnm", ".ghcup", ".goenv", ".nix-profile",
	".nodenv", ".nvm/versions", ".opam", ".pyenv", ".rbenv", ".rustup", ".sdkman/candidates", ".tool-versions", ".volta", "sdk",
	".local/lib", ".local/share/fnm", ".local/share/mise", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools",
}

// shower adds programs, and what they need to run, to a Layout whose writable entries are complete.
type shower struct {
	*Layout
	private []string // folders that must not be shown whole
	state   string   // of which nothing may be shown
}

// show makes a path readable, if it exists and that is safe. It returns it without links, or "".
func (s shower) show(path string) string {
	real, links, err := resolve(path)
	if err != nil || s.agentChose(real, links) || within(real, s.state) || holdsAny(real, s.private) {
		return ""
	}
	if maps.Copy(s.links, links); !s.shows(real) {
		s.writable[real] = false
	}
	return real
}

// showPath shows the folders of a PATH, and the programs that links in them lead to.
func (s shower) showPath(list string) {
	for _, dir := range filepath.SplitList(list) {
		real, _, err := resolve(dir)
		// Another project's agent could have put a link to anywhere in place of its bin.
		if err != nil || (filepath.Base(real) != filepath.Base(dir) && filepath.Base(real) != "bin") {
			continue
		} else if s.show(dir) == "" || real == "/usr/bin" || real == "/usr/sbin" {
			continue
		}
		s.showPrefix(real)
		entries, _ := os.ReadDir(real)
		for _, entry := range entries {
			if entry.Type() != fs.ModeSymlink {
				continue
			}
			link := filepath.Join(real, entry.Name())
			if target, _ := os.Readlink(link); strings.Contains(target, "/") && executable(link) {
				s.showProgram(link)
			}
		}
	}
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// showProgram shows a program or script, with the package or installation that it belongs to.
func (s shower) showProgram(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	real := s.show(path)
	if outer, _, found := strings.Cut(real, "/node_modules/"); found {
		s.show(outer + "/node_modules")
	} else if real != "" && !within(real, "/usr") {
		s.showPrefix(filepath.Dir(real))
	}
}

// showPrefix shows what the programs in a bin folder keep beside it.
func (s shower) showPrefix(bin string) {
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) == ".bin" && filepath.Base(prefix) == "node_modules" {
		s.show(prefix)
	} else if filepath.Base(bin) == "bin" && !s.shows(prefix) {
		// These mark an installation of Go, conda, Java, Python or Homebrew.
		parts := []string{"lib", "lib64", "libexec", "include"}
		if slices.ContainsFunc([]string{"go.env", "conda-meta", "lib/modules", "pyvenv.cfg", "Cellar"}, func(mark string) bool {
			_, err := os.Lstat(filepath.Join(prefix, mark))
			return err == nil
		}) {
			parts = append([]string{"."}, parts...)
		}
		for _, part := range parts {
			// A link here could lead anywhere.
			if info, err := os.Lstat(filepath.Join(prefix, part)); err == nil && info.IsDir() {
				s.show(filepath.Join(prefix, part))
			}
		}
	}
}

// find looks for one of our own tools on a PATH, and then where systems keep it.
// It passes over any that the agent could have put there.
func (l *Layout) find(name, path string) string {
	for _, dir := range append(filepath.SplitList(path), "/usr/bin", "/usr/local/bin") {
		if real, links, err := resolve(filepath.Join(dir, name)); err == nil && !l.agentChose(real, links) && executable(real) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
