package autorun

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"
)

// moveAside moves a file or folder out of root, and returns where it went. The
// agent may be swapping folders for links meanwhile, so every step stays in root.
func moveAside(root *os.Root, file, aside string) (string, error) {
	if _, err := root.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	// This comes first, since it disarms the file even on a full disk.
	parked := ".acpmux-held-" + rand.Text()
	err := root.Rename(file, parked)
	if errors.Is(err, fs.ErrPermission) {
		for _, dir := range []string{".", path.Dir(file), file} {
			if info, err := root.Lstat(dir); err == nil && info.IsDir() {
				_ = root.Chmod(dir, info.Mode()|0o700) // the rename says if this failed
			}
		}
		err = root.Rename(file, parked)
	}
	if errors.Is(err, syscall.EXDEV) {
		parked = file
	} else if err != nil {
		return "", err
	}
	to := filepath.Join(aside, time.Now().Format("20060102-150405-")+rand.Text()[:4], file)
	if err = os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return "", err
	} else if parked != file && os.Rename(filepath.Join(root.Name(), parked), to) == nil {
		return to, nil
	} else if err := copyOut(root, parked, to); err != nil {
		return "", err
	}
	return to, root.RemoveAll(parked)
}

// copyOut copies to another file system. What is neither file, folder nor link holds nothing to keep.
func copyOut(root *os.Root, from, to string) error {
	info, err := root.Lstat(from)
	if err != nil {
		return err
	} else if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(from)
		return errors.Join(err, os.Symlink(target, to))
	} else if !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	source, err := root.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	if info.IsDir() {
		names, err := source.Readdirnames(-1)
		errs := []error{err, os.Mkdir(to, 0o700)}
		for _, name := range names {
			errs = append(errs, copyOut(root, path.Join(from, name), filepath.Join(to, name)))
		}
		return errors.Join(errs...)
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
