package cli

import "golang.org/x/sys/unix"

// discardTyped drops what was typed and not yet read.
func discardTyped() error { return unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH) }
