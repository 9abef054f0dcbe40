package session

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/hostname"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/policy"
	"github.com/acpmux/acpmux/protocol"
)

// A sandbox's request for a host is an approval that no policy allows: under
// approve-all the sandbox is the only limit that is left. An answer holds until
// a turn starts or ends, since one command makes many connections.

// maxHostRequests leaves room for the agent's own requests.
const maxHostRequests = 16

// admit decides whether the sandbox may reach a host, and waits for the person if need be.
func (a *agent) admit(ctx context.Context, t hostname.Target) (egress.Answer, error) {
	s, cfg := a.s, a.s.m.config.Current().Sandbox
	answer := egress.Answer{Private: cfg.Private()}
	forProject, err := a.box.Project.Hosts()
	if err != nil {
		return egress.Answer{Why: err.Error()}, nil // an error would only have the proxy ask again
	}
	decided := make(chan string, 1)
	err = a.Do(func() {
		settle := func(refusal string) { s.then(func() { decided <- refusal }) } // "" allows
		named := hostname.Allows(slices.Concat(cfg.AllowHosts, s.st.Settings.AllowHosts), t)
		for _, address := range t.Addresses() {
			if named {
				answer.Private = append(answer.Private, netip.PrefixFrom(address, address.BitLen()))
			}
		}
		verdict := s.judge(policy.Action{Kind: policy.KindFetch, Tool: protocol.ToolNetwork, Targets: []string{"https://" + t.Host + "/"}})
		held := s.st.Turn != nil && s.st.Turn.Held
		outcome, answered := strings.CutPrefix(a.Recall(hostKey(t)), s.period())
		switch literal := t.Addresses(); {
		case verdict.Effect == protocol.EffectDeny && (verdict.By == protocol.ActorRule || !named):
			settle(fmt.Sprintf("the session's %s forbids %s", verdict.By, t))
		case literal != nil && !hostname.Public(literal[0]) && !answer.Private.Contain(literal[0]):
			settle(hostname.PrivateRefusal(t, literal[0]))
		case named || (slices.Contains(forProject, t.String()) && !held):
			settle("")
		case answered:
			settle(hostRefusal(t, outcome))
		case !s.askForHost(t):
			settle("too many hosts are waiting for the person")
		default:
			s.then(func() { put(&a.hostWaiters, t.String(), append(a.hostWaiters[t.String()], decided)) })
		}
	})
	if err != nil {
		return answer, err
	}
	select {
	case answer.Why = <-decided:
		answer.Allowed = answer.Why == ""
		return answer, nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		if waiters := a.hostWaiters[t.String()]; waiters != nil {
			a.hostWaiters[t.String()] = slices.DeleteFunc(waiters, func(c chan<- string) bool { return c == decided })
		}
		return answer, ctx.Err()
	}
}

func hostKey(t hostname.Target) string { return "sandbox host " + t.String() }

// period names the running turn, or the time since the last.
func (s *Session) period() string {
	var seq uint64
	if s.st.Turn != nil {
		seq = s.st.Turn.StartSeq
	} else if s.st.LastTurn != nil {
		seq = s.st.LastTurn.EndSeq
	}
	return strconv.FormatUint(seq, 10) + " "
}

func hostRefusal(t hostname.Target, outcome string) string {
	if outcome == protocol.OutcomeAllowed {
		return ""
	}
	return fmt.Sprintf("the request to reach %s was %s", t, outcome)
}

// askForHost makes sure that a request for a host is open, and reports false if there is no room.
func (s *Session) askForHost(t hostname.Target) bool {
	open := 0
	for _, r := range s.st.Pending {
		if r.Host != nil && *r.Host == t {
			return true
		} else if r.Host != nil {
			open++
		}
	}
	if open >= maxHostRequests {
		return false
	}
	id := strconv.FormatUint(s.log.Next(), 10)
	emit(s, evPermission, request{Host: &t, Pending: protocol.Pending{PermissionID: id, Request: protocol.PermissionRequest{
		ToolCall: protocol.ToolCall{
			ToolCallID: protocol.ToolNetwork + "_" + id, Name: protocol.ToolNetwork, Kind: "fetch",
			Title: "Let the sandbox reach " + t.String(), RawInput: jsonrpc.Marshal(t),
		},
		Options: []protocol.PermissionOption{
			{OptionID: "allow", Kind: protocol.AllowOnce, Name: "Allow for this turn"},
			{OptionID: "project", Kind: protocol.AllowAlways, Name: "Always allow for this project"},
			{OptionID: "reject", Kind: protocol.RejectOnce, Name: "Reject"},
		},
	}}})
	return true
}

// settleHost gives a decision to the connections that wait for it, and keeps it for later ones.
func (a *agent) settleHost(t hostname.Target, outcome string) {
	if outcome != protocol.OutcomeCancelled {
		a.Remember(hostKey(t), a.s.period()+outcome)
	}
	a.s.then(func() {
		for _, decided := range a.hostWaiters[t.String()] {
			decided <- hostRefusal(t, outcome)
		}
		delete(a.hostWaiters, t.String())
	})
}

func (s *Session) allowForProject(t hostname.Target) error {
	if s.agent == nil || s.agent.box == nil {
		return protocol.Errorf(protocol.ReasonAnswered, "the sandbox that asked has ended")
	} else if err := s.agent.box.Project.SetHost(t.String(), true); err != nil {
		return storageError(err)
	}
	return nil
}

// Hosts returns the hosts that the session's sandbox may reach unasked, after taking some of its project's back.
func (s *Session) Hosts(remove []string) (result protocol.HostsResult, err error) {
	standing := s.Standing()
	result.Config, result.Session = s.m.config.Current().Sandbox.AllowHosts, standing.AllowHosts
	env, err := s.Env()
	if err != nil {
		return result, err
	}
	project, err := s.m.boxes.ProjectOf(standing.Cwd, env["HOME"])
	if err != nil {
		return result, protocol.AsError(err, protocol.ReasonNoFolder)
	}
	if result.Project, err = project.Hosts(); err != nil {
		return result, err
	}
	for _, host := range remove {
		i := slices.Index(result.Project, host)
		if i < 0 {
			return result, protocol.Errorf(protocol.ReasonBadParams, "%q is not allowed for this project; `acpmux session hosts` lists those that are", host)
		} else if err := project.SetHost(host, false); err != nil {
			return result, storageError(err)
		}
		result.Project = slices.Delete(result.Project, i, i+1)
	}
	return result, nil
}
