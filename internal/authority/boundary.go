package authority

import (
	"cmp"
	"strings"

	"github.com/acpmux/acpmux/protocol"
)

// Machine is what this machine knows of itself. An agent with sudo can change
// all of it, so it only ever tightens what a caller has said from outside.
type Machine struct {
	Linux    bool
	VMHost   bool // the person has not turned "Dedicated agent machine" off
	Cloud    bool // it is a Cloud VM
	Personal bool // there is no evidence that it is a team's
}

// Evidence is what this machine can read of itself.
type Evidence struct {
	Linux    bool
	VMHost   *bool  // as the config has it
	HostKind string // ACPMUX_HOST_KIND
	NoRecord bool   // there is surely no record of a Cloud VM
	Readable bool
	Record   string
}

// MachineOf weighs the evidence. What is odd counts as a team's.
func MachineOf(e Evidence) Machine {
	return Machine{
		Linux: e.Linux, VMHost: e.VMHost == nil || *e.VMHost, Cloud: !e.NoRecord || e.HostKind != "",
		Personal: (e.HostKind == "" || e.HostKind == "cloud") && (e.NoRecord || (e.Readable && !strings.Contains(strings.ToLower(e.Record), "team"))),
	}
}

// Releases reports whether an owner's word that this machine is a VM of their own lets agents out of the sandbox.
func (m Machine) Releases() bool { return m.Linux && m.VMHost && m.Personal }

// Confined is the policy of an owner's agent that a link starts in the sandbox.
func (m Machine) Confined(named protocol.Policy) protocol.Policy {
	if named != "" && ((m.Personal && !m.Cloud) || named.Within(protocol.PolicyAsk)) {
		return named
	}
	return protocol.PolicyAsk
}

// Place decides whether an agent that a link starts is confined, and its policy.
// Boundary is the caller's word that this machine is a VM of its own.
func Place(c Caller, boundary bool, named protocol.Policy, m Machine) (sandbox bool, policy protocol.Policy) {
	if m = m.For(c); c.kind != Peer {
		return true, Machine{}.Confined(named)
	} else if boundary && m.Releases() {
		return false, cmp.Or(named, protocol.PolicyApproveAll)
	}
	return true, m.Confined(named)
}

// Replaces reports whether a prompt decides again where its session runs. An owner's
// link does. Anyone else can only end a release, unless they share it, as a parent does.
func Replaces(c Caller, self, target *Standing) bool {
	return target.Linked && (c.kind == Peer || (target.Released() && (self == nil || !self.Released())))
}

// Gate is the host gate. Word is the request's vm_kind as JSON, or nil if it has none.
func Gate(m Machine, word []byte) error {
	switch {
	case !m.Personal:
		return protocol.Errorf(protocol.ReasonTeamVM, "this machine is a team's VM, where apps may not start chats, trust folders or receive moves; use `acpmux new --host`, which is sandboxed")
	case string(word) == `"owner"` || (word == nil && !m.Cloud):
		return nil
	}
	return protocol.Errorf(protocol.ReasonHostUnverified, "nothing from outside says that this machine is the caller's own; connect to it with `acpmux cloud connect`")
}

// FarPolicy is the policy that a start on another machine names, if any. That
// machine holds all but an owner to ask, and cannot know that an agent has less.
func FarPolicy(c Caller, self *Standing, named, configured protocol.Policy) (protocol.Policy, error) {
	policy, limit := cmp.Or(named, configured), limitOf(self).Policy
	if !limit.Within(protocol.PolicyAsk) {
		limit = protocol.PolicyAsk
	}
	switch {
	case c.Owner() || policy.Within(limit):
		return policy, nil
	case named != "":
		return "", protocol.Errorf(protocol.ReasonPersonOnly, "only the person may start a session under %s on another machine, and the caller is %s; ask for %s", named, c.describe(self), limit)
	}
	return limit, nil
}
