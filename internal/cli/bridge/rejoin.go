package bridge

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// serve relays over one connection, until it drops.
func (b *bridge) serve(conn *client.Conn) error {
	defer func() {
		b.sending.Lock()
		defer b.sending.Unlock()
		b.conn = nil
	}()
	if err := b.rejoin(conn); err != nil {
		return err
	} else if err := b.identify(conn); err != nil {
		return err
	}
	b.resend(conn)
	for {
		if _, err := b.relay(conn, nil); err != nil {
			return err
		}
	}
}

// relay passes on the daemon's next message or, if that is the response with ownID, returns it.
func (b *bridge) relay(conn *client.Conn, ownID []byte) (own []byte, err error) {
	line, err := conn.Receive()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err != nil:
		_ = b.flush()
		return nil, err
	case ownID != nil && gjson.GetBytes(line, "id").Raw == string(ownID):
		return line, nil
	case b.fromDaemon(conn, line):
		b.write(line)
	}
	if conn.Buffered() {
		return nil, nil
	}
	return nil, b.flush()
}

// ownCall makes a request of the bridge's own. None of the client's is open meanwhile.
func (b *bridge) ownCall(conn *client.Conn, method string, params []byte) (response []byte, err error) {
	id := []byte(`"acpmux-bridge"`)
	b.sending.Lock()
	_ = conn.Send(jsonrpc.AppendRequest(nil, id, method, params)) // a drop shows in what is read
	b.sending.Unlock()
	for response == nil && err == nil {
		response, err = b.relay(conn, id)
		if gjson.GetBytes(response, "error.data.reason").Str == string(protocol.ReasonStopping) {
			response = nil
		}
	}
	return response, err
}

// rejoin tells a new connection what the last one knew. It waits for each answer,
// so that what was missed reaches the client before any response does.
func (b *bridge) rejoin(conn *client.Conn) error {
	type request struct {
		method, session string
		params          []byte
	}
	var requests []request
	b.mu.Lock()
	b.epoch++
	for _, method := range []string{string(protocol.Initialize), string(protocol.Watch)} {
		if params := b.setup[method]; params != nil {
			requests = append(requests, request{method, "", params})
		}
	}
	for id, session := range b.sessions {
		if session.attach != nil {
			params := set(set(session.attach, "afterSeq", jsonrpc.Marshal(session.seen)), "limit", []byte("0"))
			requests = append(requests, request{string(protocol.Attach), id, set(params, "sessionId", jsonrpc.Marshal(id))})
		} else {
			requests = append(requests, request{string(protocol.SessionResume), id, session.resume(id)})
		}
	}
	b.mu.Unlock()

	for _, r := range requests {
		response, err := b.ownCall(conn, r.method, r.params)
		if err != nil {
			return err
		}
		b.mu.Lock()
		if gjson.GetBytes(response, "error").Exists() {
			delete(b.sessions, r.session) // the client finds out when it next uses it
		}
		if open := gjson.GetBytes(response, "result._meta.acpmux"); open.Get("pendingPermissions").Int()+open.Get("helperPermissions").Int() == 0 {
			b.withdrawStale(r.session, false)
		}
		b.mu.Unlock()
	}
	return nil
}

// identify finds the session of each load that was cut off. The client may have
// given a name, and its updates came under the id.
func (b *bridge) identify(conn *client.Conn) error {
	b.mu.Lock()
	loads := slices.DeleteFunc(slices.Clone(b.calls), func(c *call) bool { return !c.sent || c.Method != string(protocol.SessionLoad) })
	b.mu.Unlock()
	for _, load := range loads {
		response, err := b.ownCall(conn, string(protocol.Info), jsonrpc.Marshal(protocol.Ref{SessionID: load.param("sessionId")}))
		if err != nil {
			return err
		}
		load.session = gjson.GetBytes(response, "result.sessionId").Str
	}
	return nil
}

func (j *joined) resume(id string) []byte {
	params := protocol.LoadParams{Ref: protocol.Ref{SessionID: id}}
	params.Meta.Acpmux.AfterSeq = &j.seen
	return jsonrpc.Marshal(params)
}

// resend sends what the daemon has not got or not answered, and opens the way for more.
func (b *bridge) resend(conn *client.Conn) {
	b.sending.Lock()
	defer b.sending.Unlock()
	b.conn = conn
	b.mu.Lock()
	var again []*call
	for _, c := range slices.Clone(b.calls) {
		id := cmp.Or(c.session, c.param("sessionId"))
		switch session := b.sessions[id]; {
		case !c.sent:
		case !client.Repeatable(c.Method, c.Params):
			b.fail(c, client.Lost(c.Method))
			continue
		case session != nil && (c.Method == string(protocol.SessionLoad) || c.Method == string(protocol.SessionResume)):
			// Part of its replay has arrived, and rejoin has fetched the rest.
			c.line = jsonrpc.AppendRequest(nil, c.ID, string(protocol.SessionResume), session.resume(id))
		}
		if again = append(again, c); c.cancelled {
			params := protocol.CancelParams{Ref: protocol.Ref{SessionID: id}}
			params.Meta.Acpmux.PromptID = c.param("_meta.acpmux.promptId")
			again = append(again, &call{line: jsonrpc.AppendRequest(nil, nil, string(protocol.SessionCancel), jsonrpc.Marshal(params))})
		}
	}
	_ = b.flush()
	b.mu.Unlock()
	for _, c := range again {
		b.send(c)
	}
}
