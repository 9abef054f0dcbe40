package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/google/renameio/v2"
)

// Project is the folder that holds what a project's sandboxes share: their
// caches, the hosts that the person allowed, and the files that were moved aside.
type Project string

func (all *Boxes) project(root string) Project {
	sum := sha256.Sum256([]byte(root))
	// Build tools put this path in places where only plain characters are safe.
	name := strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII || (!unicode.IsLetter(c) && !unicode.IsDigit(c)) {
			return '-'
		}
		return c
	}, filepath.Base(root))
	return Project(all.dir.Path("projects", fmt.Sprintf("%.32s-%x", name, sum[:8])))
}

// ProjectOf returns the project of a working folder, for a session with that home.
func (all *Boxes) ProjectOf(cwd, home string) (Project, error) {
	folder, _, err := resolve(cwd)
	if err != nil {
		return "", err
	}
	return all.project(findRepository(folder, all.private(home)).project(folder)), nil
}

func (p Project) cache() string { return filepath.Join(string(p), "cache") }
func (p Project) held() string  { return filepath.Join(string(p), "held") }

// Hosts returns the hosts that the person allowed for the project.
func (p Project) Hosts() ([]string, error) {
	data, err := os.ReadFile(filepath.Join(string(p), "hosts"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(data)), err
}

var changingHosts sync.Mutex

// SetHost allows a host for the project, or takes that back.
func (p Project) SetHost(host string, allowed bool) error {
	changingHosts.Lock()
	defer changingHosts.Unlock()
	hosts, err := p.Hosts()
	if err != nil {
		return err
	} else if hosts = slices.DeleteFunc(hosts, func(h string) bool { return h == host }); allowed {
		hosts = append(hosts, host)
	}
	return renameio.WriteFile(filepath.Join(string(p), "hosts"), []byte(strings.Join(hosts, "\n")+"\n"), 0o600)
}
