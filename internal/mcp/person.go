package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/protocol"
)

// These tools are about what only the person decides.

func (s *server) requests(ctx context.Context, c call, _ struct{}) (string, error) {
	helpers, err := s.helpers(ctx, c)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, summary := range helpers {
		if summary.PendingPermissions+summary.HelperPermissions == 0 {
			continue
		}
		helper, err := client.Call(ctx, c.Client, protocol.Info, ref(summary.SessionID))
		if err != nil {
			return "", err
		}
		for _, open := range slices.Concat(helper.Pending, helper.HelperPending) {
			lines = append(lines, fmt.Sprintf("- %s, request %s: %s", cmp.Or(open.Name, helper.Name), open.PermissionID, asks(open.Request)))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "No helper has an open request."), nil
}

func asks(request protocol.PermissionRequest) string {
	if request.Question != nil {
		return line(request.Question.Message)
	}
	return line(cmp.Or(request.Command, request.ToolCall.Title, request.ToolCall.Name))
}

// Decisions on a request.
const (
	decisionDeny  = "deny"
	decisionAllow = "allow"
)

type answerArgs struct {
	Helper   string `json:"helper" jsonschema:"Its name."`
	Request  string `json:"request,omitempty" jsonschema:"The id from list_requests. Needed only if the helper has several."`
	Decision string `json:"decision"`
}

// answer passes an allow on like any other answer, so that the refusal is the daemon's own.
func answer(ctx context.Context, c call, in answerArgs) (string, error) {
	helper, err := client.Call(ctx, c.Client, protocol.Info, ref(in.Helper))
	if err != nil {
		return "", err
	}
	open := slices.DeleteFunc(helper.Pending, func(p protocol.Pending) bool { return in.Request != "" && p.PermissionID != in.Request })
	if len(open) == 0 {
		return "", protocol.Errorf(protocol.ReasonNoPermission, "%s has no such open request; list_requests shows those there are", helper.Name)
	} else if len(open) > 1 {
		return "", protocol.Errorf(protocol.ReasonBadParams, "%s has %d open requests; give the id of one from list_requests", helper.Name, len(open))
	}
	request, kind := open[0].Request, protocol.RejectOnce
	params := protocol.RespondParams{Ref: ref(helper.SessionID), PermissionID: open[0].PermissionID}
	if in.Decision == decisionAllow {
		kind = protocol.AllowOnce
	}
	option, offered := request.Option(kind)
	if params.OptionID = option.OptionID; !offered {
		return "", protocol.Errorf(protocol.ReasonBadOption, "the request has no option to %s it", in.Decision)
	}
	decision, err := c.Respond(ctx, params)
	if protocol.ReasonOf(err) == protocol.ReasonBadAnswers {
		err = protocol.Errorf(protocol.ReasonPersonOnly, "this request is a question, which only the person may answer; wait for them, or deny it")
	}
	return fmt.Sprintf("The request of %s was %s: %s", helper.Name, decision.Outcome, asks(request)), err
}

type offerArgs struct {
	Title   string `json:"title" jsonschema:"A few words, for the person."`
	Prompt  string `json:"prompt" jsonschema:"The whole task, for an agent that sees nothing of your conversation."`
	Cwd     string `json:"cwd,omitempty" jsonschema:"The folder to do it in. Default: yours."`
	Harness string `json:"harness,omitempty" jsonschema:"Which agent should do it. Default: the same as you."`
}

func offer(ctx context.Context, c call, in offerArgs) (string, error) {
	made, err := client.Call(ctx, c.Client, protocol.OfferSession, protocol.OfferParams{Ref: ref("@"), Task: protocol.Task(in)})
	if protocol.ReasonOf(err) == protocol.ReasonNoSession {
		err = protocol.Errorf(protocol.ReasonNoSession, "you do not run in an acpmux session, so there is no chat to show an offer in; tell the person in your reply")
	}
	return "The person has been shown offer " + made.OfferID + ". Go on with your own task.", err
}
