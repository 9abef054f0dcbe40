package keeper

import "golang.org/x/sys/unix"

// sharedMemory returns a file that lives in memory, so a full disk cannot fault its mapping.
func sharedMemory() (int, error) { return unix.MemfdCreate("acpmux", unix.MFD_CLOEXEC) }
