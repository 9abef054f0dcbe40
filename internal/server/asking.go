package server

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// An ACP client gets each open approval as a request of ours. Its id names the
// session and the approval, so it stays valid across connections and restarts.

func (v *acpView) requestID(permissionID string) protocol.Raw {
	return jsonrpc.AppendString(nil, v.session.ID()+"/"+permissionID)
}

// Pending implements session.Format.
func (v *acpView) Pending(dst []byte, p protocol.Pending) []byte {
	if p.SessionID == "" {
		p.SessionID, p.Name = v.session.ID(), v.session.Standing().Name
	}
	if !v.plain {
		return appendNote(dst, nil, protocol.NotifyPending, &p)
	}
	question := p.Request.Question
	if question == nil {
		v.put(v.shown, p.PermissionID)
		return appendNote(dst, v.requestID(p.PermissionID), protocol.RequestPermission, &struct {
			SessionID string                      `json:"sessionId"`
			ToolCall  protocol.ToolCall           `json:"toolCall"`
			Options   []protocol.PermissionOption `json:"options"`
		}{v.session.ID(), p.Request.ToolCall, p.Request.Options})
	}
	v.conn.mu.Lock()
	forms := v.conn.forms
	v.conn.mu.Unlock()
	if !forms {
		return v.appendAside(dst, questionText(p.Name, question))
	}
	v.put(v.shown, p.PermissionID)
	return appendNote(dst, v.requestID(p.PermissionID), protocol.RequestElicit, harness.Object{
		"sessionId": v.session.ID(), "mode": "form", "message": question.Message, "requestedSchema": formSchema(question),
	})
}

// answered takes a client's response to one of those requests through the table, like any other answer.
func (c *conn) answered(m jsonrpc.Message) {
	sessionID, permissionID, ours := strings.Cut(jsonrpc.String(m.ID), "/")
	view := c.joinedTo(sessionID).view
	if !ours || view == nil || !view.take(view.shown, permissionID) || m.Error != nil {
		return // it is late, or the client could not show the request, which others still may
	}
	asked, err := view.session.Request(permissionID)
	if err != nil {
		return
	}
	var params struct {
		protocol.RespondParams
		Meta protocol.Raw `json:"_meta,omitzero"`
	}
	result := gjson.ParseBytes(m.Result)
	params.SessionID, params.PermissionID, params.Meta = sessionID, permissionID, harness.Raw(result.Get("_meta"))
	reject, _ := asked.Option(protocol.RejectOnce)
	switch outcome, action := result.Get("outcome.outcome").Str, result.Get("action").Str; {
	case asked.Question == nil && outcome == "selected" && result.Get("outcome.optionId").Str != "":
		params.OptionID = result.Get("outcome.optionId").Str
	case asked.Question != nil && action == "accept":
		params.Answers = formAnswers(asked.Question, result.Get("content"))
	case action == "decline":
		params.OptionID = reject.OptionID
	case outcome != "cancelled" && action != "cancel":
		return
	}
	c.dispatch(&request{conn: c, name: string(protocol.Respond), params: jsonrpc.Marshal(&params), failed: func(err error) {
		if protocol.ReasonOf(err) != protocol.ReasonAnswered {
			c.Send(view.appendAside(nil, fmt.Sprintf("The request is still open, and `acpmux pending` shows it: %v", err)))
		}
	}})
}
