package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// ReadFile returns up to limit bytes of a regular file, with this process's rights.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := OpenRegular(os.OpenFile, path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// WriteFile writes a regular file and makes its folder, with this process's rights.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := OpenRegular(os.OpenFile, path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	// In place, to keep the file's mode and links, and cut last, so that it is never empty.
	if _, err = file.Write(data); err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Close())
}

// OpenRegular opens only a regular file. It never waits, as it would on a FIFO.
func OpenRegular(open func(string, int, os.FileMode) (*os.File, error), path string, flag int) (*os.File, error) {
	file, err := open(path, flag|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, cmp.Or(err, fmt.Errorf("%s is not a regular file", path))
	}
	return file, nil
}

// Clear makes room for a new file in a folder that an agent has had. Whatever
// the agent left there, nothing outside it is touched.
func Clear(root *os.Root, name string) error {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			_ = root.Remove(dir) // MkdirAll says if this failed
		}
	}
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name))
}

// RemoveAll is os.RemoveAll for a folder in which an agent may have made folders read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal says if this failed
		}
		return nil
	})
	return os.RemoveAll(dir)
}
