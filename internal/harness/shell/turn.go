package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

const (
	optionRun = "allow"
	readSize  = 32 << 10
	maxPipe   = 1 << 20 // the most that a pipe holds
)

// turn is one command. Its id names its tool call, its request and its output.
type turn struct {
	*agent
	id, session, folder, command string
	partial                      []byte // the start of a character whose rest has not come
}

func (t *turn) play(ctx context.Context, allowed <-chan bool) (stopReason string, err error) {
	call := object{"toolCallId": t.id, "title": t.command, "kind": "execute", "status": "pending", "rawInput": object{"command": t.command}}
	request := jsonrpc.Marshal(object{"sessionId": t.session, "toolCall": call, "options": []protocol.PermissionOption{
		{OptionID: optionRun, Name: "Run", Kind: protocol.AllowOnce},
		{OptionID: "deny", Name: "Do not run", Kind: protocol.RejectOnce},
	}})
	t.update("tool_call", call)
	t.write(jsonrpc.AppendRequest(nil, jsonrpc.AppendString(nil, t.id), protocol.RequestPermission, request))
	status := "failed"
	defer func() { t.update("tool_call_update", object{"toolCallId": t.id, "status": status}) }()
	select {
	case <-ctx.Done():
	case run := <-allowed:
		if !run {
			break
		}
		t.update("tool_call_update", object{"toolCallId": t.id, "status": "in_progress"})
		if err = t.run(ctx); err == nil {
			status = "completed"
		}
	}
	if ctx.Err() != nil {
		return protocol.StopCancelled, nil
	}
	return protocol.StopEndTurn, err
}

func (t *turn) update(kind string, fields object) {
	fields["sessionUpdate"] = kind
	t.write(jsonrpc.AppendRequest(nil, nil, protocol.NotifyUpdate, jsonrpc.Marshal(object{"sessionId": t.session, "update": fields})))
}

// run returns when the shell has exited and its output is sent. What its
// background jobs print after that follows outside the turn.
func (t *turn) run(ctx context.Context) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "--", t.command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.folder, input, input
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := errors.Join(cmd.Start(), input.Close()); err != nil {
		return errors.Join(fmt.Errorf("start the command in %s: %w", t.folder, err), output.Close())
	}
	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		_ = output.SetReadDeadline(time.Now()) // wakes the reader; pipes support deadlines
		exited <- err
	}()
	t.copy(output.Read)
	err = <-exited
	_ = output.SetReadDeadline(time.Time{})
	t.drain(output)
	go func() {
		defer output.Close()
		t.copy(output.Read)
	}()
	if err != nil {
		return fmt.Errorf("the command ended with %w", err)
	}
	return nil
}

// drain sends what is in the pipe now, without waiting for jobs that hold it open.
func (t *turn) drain(pipe *os.File) {
	conn, _ := pipe.SyscallConn() // fails only for a nil file
	left := maxPipe
	_ = conn.Control(func(fd uintptr) {
		t.copy(func(buf []byte) (int, error) {
			n, err := syscall.Read(int(fd), buf[:min(len(buf), left)])
			if n <= 0 {
				return 0, errors.Join(err, errDrained)
			}
			left -= n
			return n, nil
		})
	})
	t.say(nil, true)
}

var errDrained = errors.New("the pipe is empty")

func (t *turn) copy(read func([]byte) (int, error)) {
	for buf := make([]byte, readSize); ; {
		n, err := read(buf)
		t.say(buf[:n], false)
		if err != nil {
			return
		}
	}
}

// say sends output. Unless it is the last, a character that is cut short waits for its rest.
func (t *turn) say(output []byte, last bool) {
	text := append(t.partial, output...) //nolint:gocritic // partial is set again below
	end := len(text)
	for i := max(0, end-utf8.UTFMax+1); i < end && !last; i++ {
		if !utf8.FullRune(text[i:]) {
			end = i
		}
	}
	if end > 0 {
		// Marshal replaces invalid bytes.
		t.update(protocol.KindText, object{"messageId": t.id, "content": object{"type": "text", "text": string(text[:end])}})
	}
	t.partial = text[:copy(text, text[end:])]
}
