package session

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/journal"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/policy"
	"github.com/acpmux/acpmux/protocol"
)

// maxPending is how many requests may wait in one session. Further ones are cancelled.
const maxPending = 64

var byDaemon = protocol.Actor{Kind: protocol.ActorDaemon}

// raise records a request, and answers it at once if a rule or the policy can.
func (s *Session) raise(key string, ref protocol.Raw, asked protocol.PermissionRequest) {
	st := &s.st
	if st.Turn != nil {
		asked.ToolCall = mergeTool(st.Turn.Tools[asked.ToolCall.ToolCallID], asked.ToolCall)
	}
	action := policy.ActionOf(asked)
	r := request{Key: key, Ref: ref}
	r.Once[0], _ = asked.Option(protocol.AllowOnce)
	r.Once[1], _ = asked.Option(protocol.RejectOnce)
	asked.Options = shownOptions(asked, len(action.Targets) > 0 || (action.Kind == policy.KindTool && action.Tool != ""))
	r.Pending = protocol.Pending{PermissionID: strconv.FormatUint(s.log.Next(), 10), Request: asked}
	emit(s, evPermission, r.clone())

	verdict := policy.Verdict{Effect: protocol.EffectAsk}
	if asked.Question == nil {
		verdict = s.judge(action)
	}
	d := protocol.Decision{PermissionID: r.PermissionID, By: protocol.Actor{Kind: verdict.By}}
	switch {
	case st.Turn != nil && st.Turn.CancelAt != 0:
		s.drop(r, "the turn was cancelled")
	case len(st.Pending) > maxPending:
		s.drop(r, "over the limit of "+strconv.Itoa(maxPending)+" open requests")
	case verdict.Effect == protocol.EffectDeny:
		d.Outcome, d.OptionID = protocol.OutcomeDenied, r.Once[1].OptionID
		s.decide(r, d)
	case verdict.Effect == protocol.EffectAllow && r.Once[0].Kind != "":
		d.Outcome, d.OptionID = protocol.OutcomeAllowed, r.Once[0].OptionID
		s.decide(r, d)
	}
}

// clone detaches a request from the buffer that the agent's line was read into.
func (r request) clone() request {
	call := &r.Request.ToolCall
	r.Ref, call.Content, call.RawInput, call.Meta = r.Ref.Clone(), call.Content.Clone(), call.RawInput.Clone(), call.Meta.Clone()
	return r
}

// shownOptions are the agent's options with "always" made ours: it is offered
// once, only if a rule can say it, and under a name that tells what it does.
func shownOptions(asked protocol.PermissionRequest, ruleFits bool) []protocol.PermissionOption {
	var shown []protocol.PermissionOption
	allow, canAllow := asked.Option(protocol.AllowOnce)
	if canAllow {
		shown = append(shown, allow)
	}
	own := func(kind, name string) protocol.PermissionOption {
		option, _ := asked.Option(kind)
		return protocol.PermissionOption{OptionID: cmp.Or(option.OptionID, "acpmux_"+kind), Kind: kind, Name: name}
	}
	ruleFits = ruleFits && asked.Question == nil
	if canAllow && ruleFits {
		shown = append(shown, own(protocol.AllowAlways, "Always allow this in this session"))
	}
	reject, canReject := asked.Option(protocol.RejectOnce)
	if !canReject {
		reject = own(protocol.RejectOnce, "Reject")
	}
	shown = append(shown, reject)
	if _, offered := asked.Option(protocol.RejectAlways); offered && ruleFits {
		shown = append(shown, own(protocol.RejectAlways, "Always reject this in this session"))
	}
	return shown
}

// decide records a decision and gives it to the agent, always as "once".
func (s *Session) decide(r request, d protocol.Decision) {
	emit(s, evDecision, d)
	s.then(func() { s.audit(r.Request, d) })
	s.clock.active = s.now
	if s.agent == nil || s.st.Agent == nil {
		return
	} else if r.Host != nil {
		s.agent.settleHost(*r.Host, d.Outcome)
		return
	}
	var answer harness.Answer
	switch d.Outcome {
	case protocol.OutcomeAllowed:
		answer = harness.Answer{Option: r.Once[0], Answers: d.Answers}
	case protocol.OutcomeDenied:
		answer.Option = r.Once[1]
	}
	s.agent.driver.Answer(r.Ref, answer)
}

func (s *Session) drop(r request, why string) {
	s.decide(r, protocol.Decision{PermissionID: r.PermissionID, Outcome: protocol.OutcomeCancelled, By: byDaemon, Note: why})
}

// dropRequests cancels the open requests that were raised after a sequence number.
func (s *Session) dropRequests(after uint64, why string) {
	for _, r := range slices.Clone(s.st.Pending) {
		if r.seq() > after {
			s.drop(r, why)
		}
	}
}

// Request returns an open request, or an error that says what became of it.
func (s *Session) Request(permissionID string) (protocol.PermissionRequest, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.request(permissionID)
	return r.Request, err
}

// Shown returns an open request that the session's clients are shown: its own, or with an id a helper's.
func (s *Session) Shown(helperID, permissionID string) (asked protocol.PermissionRequest, open bool) {
	asker := s.m.Get(cmp.Or(helperID, s.id))
	if asker == nil {
		return asked, false
	}
	asked, err := asker.Request(permissionID)
	return asked, err == nil
}

func (s *Session) request(permissionID string) (request, error) {
	if i := s.st.pendingIndex(permissionID); i >= 0 {
		return s.st.Pending[i], nil
	}
	var d protocol.Decision
	seq, _ := strconv.ParseUint(permissionID, 10, 64)
	_ = s.log.View().Forward(seq-1, func(r *journal.Record) bool { // a failure only makes the error vaguer
		if r.Dir == protocol.DirMux && r.Kind == protocol.KindDecision {
			d = protocol.Decision{}
			return jsonrpc.Unmarshal(r.Msg, &d) != nil || d.PermissionID != permissionID
		}
		return r.Seq > seq || r.Kind == protocol.KindPermission
	})
	if name := s.st.Settings.Name; permissionID == "" || d.PermissionID != permissionID {
		return request{}, protocol.Errorf(protocol.ReasonNoPermission, "%s has no request %q; `acpmux pending` lists the open ones", name, permissionID)
	}
	return request{}, protocol.Errorf(protocol.ReasonAnswered, "request %s was already %s: %s", permissionID, d.Outcome, cmp.Or(d.Note, "answered by "+d.By.Kind))
}

// Choose returns the option that a response picks: the one it names, or the
// allowing one for answers alone. Neither gives the zero option, which cancels.
func Choose(asked protocol.PermissionRequest, optionID string, answers protocol.Raw) (protocol.PermissionOption, error) {
	var option protocol.PermissionOption
	if optionID == "" && answers != nil {
		option, _ = asked.Option(protocol.AllowOnce)
	} else if optionID != "" {
		var ids []string
		for _, offered := range asked.Options {
			if ids = append(ids, offered.OptionID); offered.OptionID == optionID && option.Kind == "" {
				option = offered
			}
		}
		if option.Kind == "" {
			return option, protocol.Errorf(protocol.ReasonBadOption, "the request has no option %q; it has %q", optionID, ids)
		}
	}
	answering := asked.Question != nil && option.Kind == protocol.AllowOnce
	switch {
	case answering && answers == nil:
		return option, protocol.Errorf(protocol.ReasonBadAnswers, "this request is a question; give its answers with `acpmux answer`")
	case answering:
		return option, policy.CheckAnswers(asked.Question, answers)
	case answers != nil:
		return option, protocol.Errorf(protocol.ReasonBadAnswers, "only a question that is being answered takes answers; use `acpmux allow` or `acpmux deny`")
	}
	return option, nil
}

// Respond answers an open request. Of two racing answers one wins, and the other is told how it ended.
func (s *Session) Respond(permissionID, optionID string, answers protocol.Raw, by protocol.Actor) (protocol.Decision, error) {
	d := protocol.Decision{PermissionID: permissionID, Outcome: protocol.OutcomeCancelled, Answers: answers, By: by}
	err := s.update(func() error {
		r, err := s.request(permissionID)
		if err != nil {
			return err
		}
		option, err := Choose(r.Request, optionID, answers)
		if err != nil {
			return err
		}
		effect := protocol.EffectDeny
		if d.OptionID = option.OptionID; option.Declines() {
			d.Outcome = protocol.OutcomeDenied
		} else if option.Kind != "" {
			d.Outcome, effect = protocol.OutcomeAllowed, protocol.EffectAllow
		}
		if option.Kind == protocol.AllowAlways && r.Host != nil {
			if err := s.allowForProject(*r.Host); err != nil {
				return err
			}
		} else if option.Kind == protocol.AllowAlways || option.Kind == protocol.RejectAlways {
			if err := s.changeRules(policy.Always(effect, policy.ActionOf(r.Request), s.st.Settings.Cwd), nil); err != nil {
				return err
			}
		}
		s.decide(r, d)
		return nil
	})
	return d, err
}
