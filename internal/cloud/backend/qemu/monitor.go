package qemu

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/jsonrpc"
)

type object = map[string]any

// ask runs one QMP command, on a connection of its own since QEMU serves one at a time.
func (b *Backend) ask(ctx context.Context, id, command string, arguments object) (gjson.Result, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", b.path(id, "qmp"))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("QEMU has ended: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	fmt.Fprintf(conn, `{"execute":"qmp_capabilities"}%s`, jsonrpc.Marshal(object{"execute": command, "arguments": arguments, "id": 1}))
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadString('\n')
		if reply := gjson.Parse(line); err != nil {
			return gjson.Result{}, errors.Join(context.Cause(ctx), fmt.Errorf("QEMU did not answer %s: %w", command, err))
		} else if reply.Get("error").Exists() {
			return gjson.Result{}, fmt.Errorf("QEMU refused %s: %s", command, reply.Get("error.desc"))
		} else if reply.Get("id").Exists() {
			return reply.Get("return"), nil
		}
	}
}

func (b *Backend) tell(ctx context.Context, id, command string, arguments object) error {
	_, err := b.ask(ctx, id, command, arguments)
	return err
}

func (b *Backend) status(ctx context.Context, id string) (string, error) {
	reply, err := b.ask(ctx, id, "query-status", nil)
	return reply.Get("status").Str, err
}

// console returns the last lines that the guest printed.
func (b *Backend) console(ctx context.Context, id string) string {
	reply, _ := b.ask(ctx, id, "ringbuf-read", object{"device": "console", "size": 16384}) // the caller has a better error
	lines := strings.FieldsFunc(strings.ToValidUTF8(reply.Str, ""), func(c rune) bool { return c == '\r' || c == '\n' })
	// A panic's stack would push its cause out of sight.
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Kernel panic") }); at >= 0 {
		lines = lines[:at+1]
	}
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
