package server

import (
	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

// These give the right that a method needs where that depends on its params.

func toChange(r *request, c session.Change) (authority.Right, error) {
	right := authority.Decline
	if c.Policy.Valid() { // any other is refused as bad params
		right = authority.ToSetPolicy(r.target.Standing().Policy, c.Policy)
	}
	if c.Mode != "" {
		current, asking := r.target.Modes()
		right = authority.Most(right, authority.ToSetMode(current, c.Mode, asking))
	}
	if c.Model != "" || c.Effort != "" || c.Options != nil {
		right = authority.Most(right, authority.Person)
	}
	if c.Cwd != "" || c.Env != nil {
		right = authority.Lasting
	}
	return right, nil
}

func toSet(r *request, p protocol.SetParams) (authority.Right, error) {
	return toChange(r, changeOf(p))
}

func toSetMode(r *request, p protocol.SetModeParams) (authority.Right, error) {
	return toChange(r, session.Change{Mode: p.ModeID})
}

func toSetPolicy(r *request, p protocol.SetPolicyParams) (authority.Right, error) {
	return toChange(r, session.Change{Policy: p.Policy})
}

func toSetOption(r *request, p protocol.SetOptionParams) (authority.Right, error) {
	return toChange(r, r.target.OptionChange(p.ConfigID, p.Value))
}

func toChangeRules(_ *request, p protocol.RulesParams) (authority.Right, error) {
	return authority.ToChangeRules(p.Add, p.Remove), nil
}

func toRespond(r *request, p protocol.RespondParams) (authority.Right, error) {
	asked, err := r.target.Request(p.PermissionID)
	if err != nil {
		return "", err
	}
	r.decides = &asked
	option, err := session.Choose(asked, p.OptionID, p.Answers)
	return authority.ToRespond(option), err
}

func toKill(_ *request, p protocol.KillParams) (authority.Right, error) {
	if p.Purge {
		return authority.Delete, nil
	}
	return authority.Decline, nil
}

func toListHarnesses(_ *request, p protocol.HarnessParams) (authority.Right, error) {
	if p.Probe {
		return authority.Owner, nil
	}
	return authority.Start, nil
}

func toTrust(r *request, p protocol.TrustParams) (authority.Right, error) {
	return authority.ToTrust(r.caller, r.self, p.Cwd, p.Level), nil
}

func toAgentTrust(r *request, p protocol.AgentTrustParams) (authority.Right, error) {
	return toTrust(r, p.TrustParams)
}

func toVMHost(_ *request, p protocol.VMHostParams) (authority.Right, error) {
	return authority.ToSetVMHost(p.On), nil
}

func toRunVM[P any](r *request, _ P) (authority.Right, error) {
	return authority.ToRunVM(r.caller, r.self), nil
}

func toListVMs(r *request, _ protocol.Empty) (authority.Right, error) {
	if authority.Asks(r.caller, r.self) {
		return authority.Read, nil
	}
	return authority.Owner, nil
}

func toAnswerAsk(r *request, p protocol.AskAnswer) (authority.Right, error) {
	if p.Selection != protocol.SelectStart && p.Selection != protocol.SelectNotNow {
		return "", protocol.Errorf(protocol.ReasonBadParams, `selection must be "start" or "not-now"`)
	}
	return authority.ToAnswerAsk(r.caller, r.self, p.Selection, r.conn.server.Config.Current().Cloud.AgentsStartWithoutAsking), nil
}
