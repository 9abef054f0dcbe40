// Package frame carries messages between a sandbox, the egress proxy and the
// daemon. A message is its length and then JSON, so a reader takes no byte too
// many and the connection can go on as a plain stream.
package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/acpmux/acpmux/internal/jsonrpc"
)

const maxSize = 128 << 20

// Write sends a message.
func Write(to io.Writer, message any) error {
	data := jsonrpc.Marshal(message)
	_, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	return err
}

// Read receives a message. Memory is taken as bytes arrive, not as the sender claims.
func Read(from io.Reader, message any) error {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return err
	} else if size > maxSize {
		return fmt.Errorf("a message is over the limit of %d MiB", maxSize>>20)
	}
	data, err := io.ReadAll(io.LimitReader(from, int64(size)))
	if err != nil {
		return err
	}
	return jsonrpc.Unmarshal(data, message)
}

// Exchange sends a request and receives its reply.
func Exchange(conn io.ReadWriter, request, reply any) error {
	if err := Write(conn, request); err != nil {
		return err
	}
	return Read(conn, reply)
}

// Listen listens on a unix socket in a private folder, in place of any that a dead process left.
func Listen(path string) (*net.UnixListener, error) {
	_ = os.Remove(path)
	return net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
}

// Serve gives each connection a goroutine, and closes it after, until the listener is closed.
func Serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			slog.Error("accept", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

// Join copies both ways until both sides have finished, or either fails.
func Join(a, b net.Conn) {
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			_, _ = a.Close(), b.Close()
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		pass(a, b)
	}()
	pass(b, a)
	<-done
}
