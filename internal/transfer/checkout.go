package transfer

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

// partFile is where a file is written, at the folder's top, before it takes its name.
const partFile = ".acpmux-move-part"

// contents hands use the content of each of the snapshot's files in turn.
func (a *arrival) contents(r repo, names []string, use func(name string, content io.Reader) error) error {
	var ids strings.Builder
	for _, name := range names {
		fmt.Fprintln(&ids, a.next.work[name].id)
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(r.stream(strings.NewReader(ids.String()), to, "cat-file", "--batch")) }()
	in := bufio.NewReader(from)
	for _, name := range names {
		var id string
		var size int64
		if line, err := in.ReadString('\n'); err != nil {
			return err
		} else if _, err := fmt.Sscanf(line, "%s blob %d", &id, &size); err != nil {
			return invalidf("it lacks the content of %q", name)
		}
		content := &exactly{io.LimitedReader{R: in, N: size}}
		if err := use(name, content); err != nil {
			return err
		} else if _, err := io.CopyN(io.Discard, in, content.N+1); err != nil {
			return err
		}
	}
	return nil
}

// exactly is a LimitedReader that does not take an early end for the end.
type exactly struct{ io.LimitedReader }

func (e *exactly) Read(data []byte) (int, error) {
	n, err := e.LimitedReader.Read(data)
	if errors.Is(err, io.EOF) && e.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// checkOut removes and writes the working files.
func (a *arrival) checkOut(r repo, root *os.Root, p plan) error {
	for _, name := range p.remove {
		if err := root.Remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "." && root.Remove(dir) == nil; { // only an empty one goes
			dir = path.Dir(dir)
		}
	}
	came := slices.DeleteFunc(slices.Clone(p.held), func(name string) bool { return a.next.work[name] == entry{} })
	if err := a.contents(r, came, a.setAside); err != nil {
		return err
	} else if err := a.contents(r, p.write, func(name string, content io.Reader) error {
		return place(root, name, a.next.work[name].mode, content)
	}); err != nil {
		return err
	}
	// Syncing comes last, so that the disk can write many files at once.
	synced := map[string]bool{}
	for _, name := range p.write {
		if a.next.work[name].mode == modeLink {
			name = path.Dir(name)
		}
		for ; !synced[name]; name = path.Dir(name) {
			file, err := root.Open(name)
			if err != nil {
				return err
			} else if err := cmp.Or(file.Sync(), file.Close()); err != nil {
				return err
			}
			synced[name] = true
		}
	}
	return nil
}

// place replaces one file whole or not at all, and never through a link.
func place(root *os.Root, name, mode string, content io.Reader) error {
	if in := obstacle(root, name); in != "" {
		return invalidf("%q is both a folder and a file", in)
	} else if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o777), root.RemoveAll(partFile)); err != nil {
		return err
	} else if err := writePart(root, mode, content); err != nil {
		return err
	}
	old, err := root.Lstat(name)
	if err == nil && old.IsDir() {
		err = root.RemoveAll(name) // the plan found only empty folders in it
	} else if err == nil && old.Mode().IsRegular() && old.Mode()&0o077 == 0 && mode != modeLink {
		err = root.Chmod(partFile, permissions(mode)&0o700) // a private file stays so
	} else {
		err = nil
	}
	if err != nil {
		return err
	}
	return root.Rename(partFile, name)
}

func permissions(mode string) os.FileMode {
	if mode == modeProgram {
		return 0o777
	}
	return 0o666
}

func writePart(root *os.Root, mode string, content io.Reader) error {
	if mode == modeLink {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), partFile)
	}
	file, err := root.OpenFile(partFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions(mode))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}
