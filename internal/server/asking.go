package server

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// An ACP client gets each open approval as a request of ours. Its id names the
// session and the approval, so it stays valid across connections and restarts.

// requestKey tells apart the requests in one chat. HelperID is "" for the session's own.
func requestKey(helperID, permissionID string) string {
	if helperID == "" {
		return permissionID
	}
	return permissionID + "/" + helperID
}

func (v *acpView) requestID(key string) protocol.Raw {
	return jsonrpc.AppendString(nil, v.session.ID()+"/"+key)
}

// Pending implements feed.Format.
func (v *acpView) Pending(dst []byte, p protocol.Pending) []byte {
	key, label := requestKey(p.SessionID, p.PermissionID), ""
	if p.SessionID == "" {
		p.SessionID, p.Name = v.session.ID(), v.session.Name()
	} else {
		label = "[helper " + p.Name + "] "
	}
	if !v.plain {
		return appendNote(dst, nil, protocol.NotifyPending, &p)
	}
	question := p.Request.Question
	if question == nil {
		call := p.Request.ToolCall
		if v.put(v.shown, key); label != "" {
			// The helper's own id for the call could be one of this session's too.
			call.ToolCallID, call.Title = key, label+cmp.Or(call.Title, p.Request.Command, call.Name)
			v.put(v.lent, key)
			announced := harness.Fields(gjson.ParseBytes(jsonrpc.Marshal(&call)))
			announced["sessionUpdate"] = "tool_call"
			dst = v.appendUpdate(dst, announced)
		}
		return appendNote(dst, v.requestID(key), protocol.RequestPermission, &struct {
			SessionID string                      `json:"sessionId"`
			ToolCall  protocol.ToolCall           `json:"toolCall"`
			Options   []protocol.PermissionOption `json:"options"`
		}{v.session.ID(), call, p.Request.Options})
	}
	v.conn.mu.Lock()
	forms := v.conn.forms
	v.conn.mu.Unlock()
	if !forms {
		return v.appendAside(dst, questionText(p.Name, question))
	}
	v.put(v.shown, key)
	return appendNote(dst, v.requestID(key), protocol.RequestElicit, harness.Object{
		"sessionId": v.session.ID(), "mode": "form", "message": label + question.Message, "requestedSchema": formSchema(question),
	})
}

// appendDecided withdraws a request that has ended, and closes the tool call that stood for a helper's.
func (v *acpView) appendDecided(dst, decision []byte) []byte {
	key := requestKey(gjson.GetBytes(decision, "sessionId").Str, gjson.GetBytes(decision, "permissionId").Str)
	if v.take(v.shown, key) {
		dst = appendNote(dst, nil, string(protocol.CancelRequest), protocol.CancelRequestParams{RequestID: v.requestID(key)})
	}
	if !v.take(v.lent, key) {
		return dst
	}
	status := "failed"
	if gjson.GetBytes(decision, "outcome").Str == protocol.OutcomeAllowed {
		status = "completed"
	}
	return v.appendUpdate(dst, harness.Object{"sessionUpdate": "tool_call_update", "toolCallId": key, "status": status})
}

// answered takes a client's response to one of those requests through the table, like any other answer.
func (c *conn) answered(m jsonrpc.Message) {
	sessionID, key, ours := strings.Cut(jsonrpc.String(m.ID), "/")
	view := c.joinedTo(sessionID).view
	if !ours || view == nil || !view.take(view.shown, key) || m.Error != nil {
		return // it is late, or the client could not show the request, which others still may
	}
	permissionID, helperID, _ := strings.Cut(key, "/")
	asked, open := view.session.Shown(helperID, permissionID)
	if !open {
		return
	}
	var params struct {
		protocol.RespondParams
		Meta protocol.Raw `json:"_meta,omitzero"`
	}
	result := gjson.ParseBytes(m.Result)
	params.SessionID, params.PermissionID, params.Meta = cmp.Or(helperID, sessionID), permissionID, harness.Raw(result.Get("_meta"))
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
