package authority

import (
	"fmt"
	"slices"

	"github.com/acpmux/acpmux/protocol"
)

// Right is what a request needs of its caller.
type Right string

// The rights.
const (
	Read    Right = "read"
	Decline Right = "decline" // deny, cancel, stop or narrow
	Prompt  Right = "prompt"
	Start   Right = "start"
	Delete  Right = "delete"
	Person  Right = "person" // allow, widen or change a setting
	Owner   Right = "owner"
)

// Act is a request as the rules see it.
type Act struct {
	Right  Right
	Target *Standing // the session that it is about, if any
	Self   *Standing // the session that the caller runs under, if any
}

// Decide returns nil if the caller may act, and otherwise the refusal.
func Decide(c Caller, a Act) error {
	switch c.kind {
	case Local:
		if slices.Contains([]Right{Read, Decline, Prompt, Start, Delete, Person, Owner}, a.Right) {
			return nil
		}
	case Agent:
		return decideAgent(c, a)
	}
	return protocol.Errorf(protocol.ReasonNotAllowed, "this caller may not do that")
}

func decideAgent(c Caller, a Act) error {
	who := "an agent"
	if a.Self != nil {
		who = fmt.Sprintf("the agent of session %s", a.Self.Name)
	}
	switch a.Right {
	case Read, Decline, Start:
		return nil
	case Prompt:
		if a.Target != nil && a.Target.within(limitOf(a.Self)) {
			return nil
		}
		return protocol.Errorf(protocol.ReasonNotAllowed, "%s may not prompt a session that has more rights than its own; start a helper instead, or ask the person", who)
	case Delete:
		if a.Target != nil && a.Target.helps(c.session) {
			return nil
		}
		return protocol.Errorf(protocol.ReasonNotAllowed, "%s may delete only its own helpers; the person can run this in a terminal of their own", who)
	}
	return protocol.Errorf(protocol.ReasonPersonOnly, "only the person may do this, and the caller is %s; the person can run it in a terminal of their own", who)
}

// limitOf is the most that an agent can pass on. One with no session of ours has ask.
func limitOf(self *Standing) Standing {
	if self == nil {
		return Standing{Policy: protocol.PolicyAsk}
	}
	return *self
}

// within reports whether s may do nothing unasked that limit may not.
func (s Standing) within(limit Standing) bool {
	if !s.Policy.Within(limit.Policy) {
		return false
	} else if s.Policy == protocol.PolicyDenyAll {
		return true
	}
	// Paths in rules, approve-reads and approve-edits all mean "in this session's folder".
	elsewhere := s.Cwd != limit.Cwd && limit.Policy != protocol.PolicyApproveAll
	if elsewhere && s.Policy != protocol.PolicyAsk {
		return false
	}
	for _, r := range s.Rules {
		if r.Effect == protocol.EffectAllow && limit.Policy != protocol.PolicyApproveAll && (elsewhere || !slices.Contains(limit.Rules, r)) {
			return false
		}
	}
	return !slices.ContainsFunc(limit.Rules, func(r protocol.Rule) bool {
		return r.Effect != protocol.EffectAllow && !slices.Contains(s.Rules, r)
	})
}

// ToSetPolicy is the right that changing a session's policy needs.
func ToSetPolicy(from, to protocol.Policy) Right { return narrowing(to.Within(from)) }

// ToSetMode is the right that changing a mode needs. Asking lists the harness's
// asking modes, widest first; nothing is known of any other.
func ToSetMode(from, to string, asking []string) Right {
	return narrowing(slices.Contains(asking, to) && slices.Index(asking, to) >= slices.Index(asking, from))
}

// ToChangeRules is the right that adding and removing rules needs.
func ToChangeRules(add, remove []protocol.Rule) Right {
	if len(add)+len(remove) == 0 {
		return Read
	}
	restricts := func(r protocol.Rule) bool { return r.Effect == protocol.EffectDeny || r.Effect == protocol.EffectAsk }
	return narrowing(!slices.ContainsFunc(add, func(r protocol.Rule) bool { return !restricts(r) }) && !slices.ContainsFunc(remove, restricts))
}

// ToRespond is the right that choosing an option needs. The zero option cancels.
func ToRespond(option protocol.PermissionOption) Right {
	return narrowing(option == protocol.PermissionOption{} || option.Declines())
}

func narrowing(narrows bool) Right {
	if narrows {
		return Decline
	}
	return Person
}
