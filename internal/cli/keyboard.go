package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// The terminal stays in its line mode, so there is nothing to restore however we end.

// atTerminal reports whether a person can be asked. A background job has the
// terminal open too, but would be stopped if it read from it.
func atTerminal() bool {
	if !term.IsTerminal(unix.Stdin) || !term.IsTerminal(unix.Stderr) {
		return false
	}
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err != nil || foreground == unix.Getpgrp()
}

// readLine returns the next line typed, or ctx's cause. No read is left pending,
// so a line goes only to whoever is asking when it is entered.
func readLine(ctx context.Context) (string, error) {
	woken, wake, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer woken.Close()
	defer wake.Close()
	defer context.AfterFunc(ctx, func() { _ = wake.Close() })()

	var line []byte
	for buf := make([]byte, 4096); !strings.HasSuffix(string(line), "\n"); {
		var ready unix.FdSet // macOS cannot poll a terminal
		ready.Set(unix.Stdin)
		ready.Set(int(woken.Fd()))
		if _, err := unix.Select(int(woken.Fd())+1, &ready, nil, nil, nil); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ctx.Err() != nil {
			return "", errors.Join(err, context.Cause(ctx))
		}
		n, err := os.Stdin.Read(buf)
		if err != nil {
			return "", io.EOF // a closed terminal gives EIO
		}
		line = append(line, buf[:n]...)
	}
	return strings.TrimRight(string(line), "\r\n"), nil
}

// typedAhead reports whether another whole line waits, as in a paste.
func typedAhead() bool {
	var ready unix.FdSet
	ready.Set(unix.Stdin)
	n, _ := unix.Select(unix.Stdin+1, &ready, nil, nil, &unix.Timeval{Usec: 5000})
	return n > 0
}
