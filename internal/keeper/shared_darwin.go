package keeper

import (
	"os"

	"golang.org/x/sys/unix"
)

// sharedMemory returns a file that has no name.
func sharedMemory() (int, error) {
	file, err := os.CreateTemp("", "acpmux")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return 0, err
	}
	return unix.Dup(int(file.Fd()))
}
