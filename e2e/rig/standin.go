package rig

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// StandIn is a far daemon that does nothing but answer and record.
type StandIn struct {
	URL string

	mu       sync.Mutex
	received []Message
	conns    []*websocket.Conn
	script   map[string]func(Message) string
}

// Capable lists what a stand-in needs to be sent any request.
var Capable = []string{protocol.CanVia, protocol.CanAttach, protocol.CanAnswers, protocol.CanStart, protocol.CanStartVMKind, protocol.CanTrust}

// StandIn starts one that advertises the capabilities. It has the session "old", with the id "old-id".
func (r *Rig) StandIn(capabilities ...string) *StandIn {
	s := &StandIn{script: map[string]func(Message) string{}}
	const old = `{"sessionId":"old-id","name":"old","status":"ready","policy":"ask"}`
	s.Answer(string(protocol.Initialize), `{"_meta":{"acpmux":{"version":"0","origin":"peer","capabilities":`+string(jsonrpc.Marshal(capabilities))+`}}}`)
	s.Answer(string(protocol.Watch), `{"sessions":[`+old+`]}`)
	s.Answer(string(protocol.Info), old)
	s.Answer(string(protocol.AgentStart), old)
	s.Answer(string(protocol.SessionPrompt), `{"stopReason":"end_turn"}`)
	for _, method := range []string{string(protocol.SessionNew), string(protocol.SessionFork)} {
		s.On(method, func(m Message) string { return fmt.Sprintf(`{"id":%s,"result":{"sessionId":"made-%[1]s"}}`, m.ID) })
	}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	r.T.Cleanup(func() {
		s.Drop()
		server.Close()
	})
	s.URL = "ws" + strings.TrimPrefix(server.URL, "http")
	return s
}

// On sets the frame that answers a method. With "" the connection drops instead.
func (s *StandIn) On(method string, answer func(Message) string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script[method] = answer
}

// Answer sets the result of a method. Any other has {}.
func (s *StandIn) Answer(method, result string) {
	s.On(method, func(m Message) string { return string(jsonrpc.AppendResult(nil, m.ID, []byte(result))) })
}

func (s *StandIn) serve(w http.ResponseWriter, r *http.Request) {
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer ws.CloseNow() //nolint:errcheck // it has ended
	ws.SetReadLimit(-1)
	s.mu.Lock()
	s.conns = append(s.conns, ws)
	s.mu.Unlock()
	for {
		var m Message
		if _, m.Line, err = ws.Read(context.Background()); err != nil {
			return
		}
		m.Message, _ = jsonrpc.Parse(m.Line)
		s.mu.Lock()
		s.received = append(s.received, m)
		script := s.script[m.Method]
		s.mu.Unlock()
		answer := string(jsonrpc.AppendResult(nil, m.ID, []byte("{}")))
		if script != nil {
			answer = script(m)
		}
		if answer == "" || ws.Write(context.Background(), websocket.MessageText, []byte(answer)) != nil {
			return
		}
	}
}

// Say sends a frame on the latest connection.
func (s *StandIn) Say(frame string) {
	s.mu.Lock()
	ws := s.conns[len(s.conns)-1]
	s.mu.Unlock()
	_ = ws.Write(context.Background(), websocket.MessageText, []byte(frame)) // the daemon may hang up on it
}

// Drop closes the connections so far.
func (s *StandIn) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ws := range s.conns {
		_ = ws.CloseNow()
	}
}

// Connections counts those that it has had.
func (s *StandIn) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// Take returns and forgets the messages with a method. For "" that is the responses.
func (s *StandIn) Take(method string) (taken []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = slices.DeleteFunc(s.received, func(m Message) bool {
		if m.Method == method {
			taken = append(taken, m)
		}
		return m.Method == method
	})
	return taken
}
