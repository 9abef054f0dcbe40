package cli

import "golang.org/x/sys/unix"

// discardTyped drops what was typed and not yet read.
func discardTyped() error { return unix.IoctlSetPointerInt(unix.Stdin, unix.TIOCFLUSH, unix.TCIFLUSH) }
