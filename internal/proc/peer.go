package proc

import (
	"cmp"
	"fmt"
	"net"
	"os"
)

// Peer is what the kernel says of the process at the other end of a socket.
type Peer struct {
	Lineage []int // the process, then its ancestors
	Mark    Mark
}

// PeerOf identifies the process that connected. It fails for another user's
// process, and for one that has already gone and so cannot be told apart.
func PeerOf(conn *net.UnixConn) (Peer, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return Peer{}, err
	}
	var pid, uid int
	var credErr error
	if err := raw.Control(func(fd uintptr) { pid, uid, credErr = peerOf(int(fd)) }); cmp.Or(err, credErr) != nil {
		return Peer{}, cmp.Or(err, credErr)
	}
	if uid != os.Getuid() {
		return Peer{}, fmt.Errorf("the caller is user %d, and this daemon is user %d's", uid, os.Getuid())
	}
	if pid == 0 {
		return Peer{}, fmt.Errorf("the caller is in a process namespace that the daemon cannot see")
	}
	var peer Peer
	if peer.Mark, err = MarkOf(pid); err == nil {
		peer.Lineage, err = Lineage(pid)
	}
	if err != nil {
		return Peer{}, fmt.Errorf("inspect the calling process %d: %w", pid, err)
	}
	if len(peer.Lineage) == 0 {
		peer.Lineage = []int{pid}
	}
	return peer, nil
}
