package image

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/home"
)

var (
	//go:embed root.sh
	rootScript string
	//go:embed init.sh
	initScript string
)

// Recipe says what to build. Its paths are absolute.
type Recipe struct {
	Dir       string
	Cache     string // for the Debian root and the harnesses
	Mirror    string
	Programs  []string // for the guest's PATH: acpmux, which comes first, and any others
	Harnesses []string // NAME or NAME@VERSION
	Progress  io.Writer
}

// Build makes the parts that are missing, and makes them the image in Dir.
func (r Recipe) Build(ctx context.Context) error {
	packages, err := r.packages()
	if err = errors.Join(err, needs("mmdebstrap", "fakeroot", "mke2fs")); err != nil {
		return err
	}
	files := map[string][]byte{"init": []byte(initScript)}
	key := []string{initScript}
	for i, program := range r.Programs {
		name := "bin/" + filepath.Base(program)
		if i == 0 {
			name = "bin/acpmux"
		}
		if files[name], err = readProgram(program); err != nil {
			return err
		}
		key = append(key, name, string(files[name]))
	}

	root, err := r.part(r.Cache, "debian", []string{rootScript, r.Mirror}, func(dir string) error {
		return r.run(ctx, dir, "sh", "-c", rootScript, "root.sh", r.Mirror)
	})
	if err != nil {
		return err
	}
	harnesses, err := r.part(r.Cache, "harnesses", packages, func(dir string) error {
		if len(packages) == 0 {
			return nil
		}
		return r.run(ctx, dir, "npm", append([]string{"install", "--prefix=.", "--os=linux", "--cpu=x64", "--libc=glibc", "--no-audit", "--no-fund"}, packages...)...)
	})
	if err != nil {
		return err
	}
	tools, err := r.part(r.Dir, "tools", append(key, harnesses), func(dir string) error {
		err := os.MkdirAll(filepath.Join(dir, "tree", "bin"), 0o700)
		for name, content := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, "tree", name), content, 0o700))
		}
		const pack = `cp -a "$1/." tree; chmod -R a+rX tree; mke2fs -q -t ext4 -O ^has_journal -d tree tools.ext4 4G; rm -rf tree`
		return errors.Join(err, r.run(ctx, dir, "fakeroot", "sh", "-ec", pack, "pack", harnesses))
	})
	if err != nil {
		return err
	}
	return home.Save(filepath.Join(r.Dir, Manifest), Image{root + "/vmlinuz", root + "/initrd", root + "/root.ext4", tools + "/tools.ext4"})
}

// packages returns the harnesses as npm names them.
func (r Recipe) packages() (packages []string, err error) {
	for _, harness := range r.Harnesses {
		name, version, pinned := strings.Cut(harness, "@")
		profile, err := catalog.Lookup(&config.Config{}, name)
		if err != nil || profile.Package == "" {
			return nil, fmt.Errorf("%q is not a harness that can be installed; choose claude, codex, gemini or opencode", name)
		} else if !pinned {
			version = "latest"
		}
		packages = append(packages, profile.Package+"@"+version)
	}
	slices.Sort(packages)
	return packages, nil
}

func readProgram(path string) ([]byte, error) {
	file, err := elf.Open(path)
	if err == nil {
		defer file.Close()
	}
	if err != nil || file.Machine != elf.EM_X86_64 {
		return nil, errors.Join(fmt.Errorf("%s is not a program for linux/amd64, which the guest is", path), err)
	}
	return os.ReadFile(path)
}

func needs(programs ...string) error {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%s is not on PATH; on Debian, install mmdebstrap, fakeroot and e2fsprogs, and add /usr/sbin to PATH", name)
		}
	}
	return nil
}

// part returns the folder that build fills for a key. It appears whole or not at all.
func (r Recipe) part(parent, name string, key []string, build func(dir string) error) (string, error) {
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	dir := filepath.Join(parent, fmt.Sprintf("%s-%x", name, sum[:8]))
	if _, err := os.Stat(dir); err == nil {
		fmt.Fprintf(r.Progress, "%s: built already\n", name)
		return dir, nil
	} else if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	fmt.Fprintf(r.Progress, "%s: building\n", name)
	work, err := os.MkdirTemp(parent, ".building")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work) //nolint:errcheck // it has been renamed, unless there is a better error
	if err := build(work); err != nil {
		return "", fmt.Errorf("build %s: %w", name, err)
	} else if err := os.Rename(work, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, nil
}

func (r Recipe) run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, r.Progress, r.Progress
	return cmd.Run()
}
