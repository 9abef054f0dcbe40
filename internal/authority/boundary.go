package authority

import (
	"cmp"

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

// Place decides whether an agent that a link starts is confined, and its policy.
// Boundary is the caller's word that this machine is a VM of its own.
func Place(c Caller, boundary bool, named protocol.Policy, m Machine) (sandbox bool, policy protocol.Policy) {
	switch owner := c.kind == Peer && m.Personal; {
	case owner && boundary && m.Linux && m.VMHost:
		return false, cmp.Or(named, protocol.PolicyApproveAll)
	case owner && !m.Cloud, named == protocol.PolicyDenyAll:
		return true, cmp.Or(named, protocol.PolicyAsk)
	}
	return true, protocol.PolicyAsk
}
