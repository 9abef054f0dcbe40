package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Message is a line from the daemon.
type Message struct {
	jsonrpc.Message
	Line []byte
}

// Get returns the value at a gjson path.
func (m Message) Get(path string) gjson.Result { return gjson.GetBytes(m.Line, path) }

// Err returns the error of a response.
func (m Message) Err() error {
	if m.Error == nil {
		return nil
	}
	failure := new(protocol.Error)
	if err := jsonrpc.Unmarshal(m.Error, failure); err != nil {
		return err
	}
	return failure
}

// Conn is a raw JSON-RPC connection that keeps all it receives. It shares no
// code with the client package, so that the two cannot hide each other's faults.
type Conn struct {
	rig    *Rig
	stream io.ReadWriteCloser

	mu       sync.Mutex
	lastID   int
	received []Message
	taken    map[int]bool
	err      error
	changed  chan struct{}
}

// Dial connects to the daemon, and starts it if need be.
func (r *Rig) Dial() *Conn {
	r.T.Helper()
	c, err := r.TryDial()
	if err != nil {
		r.OK("daemon", "start")
		c, err = r.TryDial()
	}
	Check(r.T, err)
	r.T.Cleanup(c.Close)
	return c
}

// TryDial connects to a daemon that listens. The caller closes the connection.
func (r *Rig) TryDial() (*Conn, error) {
	stream, err := home.Dial(r.Home.Socket())
	if err != nil {
		return nil, err
	}
	return r.Over(stream), nil
}

// Over speaks on any stream of lines.
func (r *Rig) Over(stream io.ReadWriteCloser) *Conn {
	c := &Conn{rig: r, stream: stream, taken: map[int]bool{}, changed: make(chan struct{})}
	go c.read()
	return c
}

func (c *Conn) read() {
	for lines := jsonrpc.NewReader(c.stream, protocol.MaxMessage+protocol.MaxEnvelope); ; {
		line, err := lines.Next()
		m := Message{Line: bytes.Clone(line)}
		if err == nil {
			if m.Message, err = jsonrpc.Parse(m.Line); err != nil {
				err = fmt.Errorf("%w in %s", err, Brief(string(line)))
			}
		}
		c.mu.Lock()
		if c.err = err; err == nil {
			c.received = append(c.received, m)
		}
		close(c.changed)
		c.changed = make(chan struct{})
		c.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Close drops the connection.
func (c *Conn) Close() { _ = c.stream.Close() }

// Send writes a line as it is.
func (c *Conn) Send(line string) {
	c.rig.T.Helper()
	_, err := io.WriteString(c.stream, line+"\n")
	Check(c.rig.T, err)
}

// Answer replies to a request from the daemon.
func (c *Conn) Answer(request Message, result any) {
	c.rig.T.Helper()
	c.Send(string(jsonrpc.AppendResult(nil, request.ID, jsonrpc.Marshal(result))))
}

// Received returns the messages so far that have the method, or all for "".
func (c *Conn) Received(method string) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.received), func(m Message) bool { return method != "" && m.Method != method })
}

// Text joins the reply chunks received so far as session/update.
func (c *Conn) Text() string {
	var text strings.Builder
	for _, m := range c.Received(protocol.NotifyUpdate) {
		text.WriteString(chunkText(m.Line))
	}
	return text.String()
}

func chunkText(notification []byte) string {
	update := gjson.GetBytes(notification, "params.update")
	if update.Get("sessionUpdate").Str != protocol.KindText {
		return ""
	}
	return update.Get("content.text").Str
}

// Next waits for the first message with the method that no wait has returned yet.
func (c *Conn) Next(method string) Message {
	c.rig.T.Helper()
	return c.Await(method, func(m Message) bool { return m.Method == method })
}

// Await waits for the first matching message that no wait has returned yet.
func (c *Conn) Await(what string, match func(Message) bool) Message {
	c.rig.T.Helper()
	m, err := c.TryAwait(match)
	if err != nil {
		var last strings.Builder
		all := c.Received("")
		for _, m := range all[max(0, len(all)-5):] {
			fmt.Fprintf(&last, "\n  %s", Brief(string(m.Line)))
		}
		c.rig.T.Fatalf("waiting for %s: %v; last received:%s", what, err, &last)
	}
	return m
}

// TryAwait is Await that returns its error.
func (c *Conn) TryAwait(match func(Message) bool) (Message, error) {
	timeout := time.After(Patience)
	for next := 0; ; {
		c.mu.Lock()
		for ; next < len(c.received); next++ {
			if m := c.received[next]; !c.taken[next] && match(m) {
				c.taken[next] = true
				c.mu.Unlock()
				return m, nil
			}
		}
		changed, err := c.changed, c.err
		c.mu.Unlock()
		if err != nil {
			return Message{}, err
		}
		select {
		case <-changed:
		case <-timeout:
			return Message{}, errors.New("nothing came")
		}
	}
}

func (c *Conn) request(method string, params any) (id string, err error) {
	c.mu.Lock()
	c.lastID++
	id = strconv.Itoa(c.lastID)
	c.mu.Unlock()
	_, err = c.stream.Write(append(jsonrpc.AppendRequest(nil, []byte(id), method, jsonrpc.Marshal(params)), '\n'))
	return id, err
}
