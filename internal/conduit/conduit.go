// Package conduit carries bytes to and from an agent exactly once, although the
// daemon may be killed between any two instructions.
//
// Bytes in flight never sit only in the daemon's heap. They sit in memory that
// the keeper also holds, and the journal's commits count them: In is how much of
// the agent's output has been logged, Out how much input has been promised to it.
// A new daemon opens the same memory with those counts and carries on.
package conduit

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acpmux/acpmux/protocol"
)

// The layout of the shared memory. An agent outlives an upgrade, so a change
// here needs a new layout number and code for both.
const (
	layout     = 1
	headerSize = 64 << 10 // a multiple of every page size; only touched pages take memory
	readSize   = 256 << 10
	inboxSize  = protocol.MaxMessage + 4*readSize
	outboxSize = 2 * (protocol.MaxMessage + protocol.MaxEnvelope)

	// Size is how much shared memory a conduit needs.
	Size = headerSize + inboxSize + outboxSize
)

type header struct {
	layout uint64

	inBase atomic.Uint64 // stream offset of the inbox's first byte, with the moving flag
	inEnd  atomic.Uint64 // stream offset up to which reads are known to have landed

	outSlot  atomic.Uint64 // which of outSlots is current
	outSlots [2]sendSlot
}

// Conduit is an agent's stdout (Inbox) and stdin (Outbox).
type Conduit struct {
	Inbox
	Outbox
	memory []byte
}

// Open takes over an agent's descriptors, at the counts of the journal's last commit.
func Open(stdin, stdout, shared int, in, out uint64) (*Conduit, error) {
	c := &Conduit{}
	c.file, c.fd = Pollable(stdout, "stdout"), stdin
	memory, err := unix.Mmap(shared, 0, Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	_ = unix.Close(shared)
	if err == nil {
		c.memory = memory
		err = c.recover((*header)(unsafe.Pointer(&memory[0])), in, out)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("open the agent's pipes: %w", err)
	}
	return c, nil
}

func (c *Conduit) recover(h *header, in, out uint64) error {
	if h.layout == 0 {
		h.layout = layout
	} else if h.layout != layout {
		return fmt.Errorf("they were set up by a newer acpmux (layout %d)", h.layout)
	}
	if err := c.Inbox.recover(h, c.memory[headerSize:][:inboxSize], in); err != nil {
		return err
	}
	return c.Outbox.recover(h, c.memory[headerSize+inboxSize:], out)
}

// Close lets go of the agent without disturbing it. The Inbox must be out of use.
func (c *Conduit) Close() {
	_ = c.file.Close()
	c.closeOutbox()
	if c.memory != nil {
		_ = unix.Munmap(c.memory)
	}
}

// Pollable wraps a descriptor so that waiting on it takes no thread.
func Pollable(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only on a bad descriptor, which the first use reports
	return os.NewFile(uintptr(fd), name)
}

// keepSize is how much of a buffer stays in memory after a large message.
const keepSize = 2 * readSize

// shrink gives back the pages of buf that lie past keepSize and before used,
// and reports whether they now read as zeros.
func shrink(buf []byte, used int) bool {
	return used > keepSize && discard(buf[keepSize:min(len(buf), (used/headerSize+1)*headerSize)])
}
