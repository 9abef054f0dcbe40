package authority

import "github.com/acpmux/acpmux/protocol"

// Asks reports whether a caller's start of a Cloud VM, or of a chat on a VM
// boundary, is one that the person can grant: that of an agent on this machine.
func Asks(c Caller, self *Standing) bool {
	return c.kind == Agent && !c.held && !c.linked && SeesAll(c, self)
}

// ToRunVM is the right that creating or starting a VM needs. An agent has it, since it only raises an ask.
func ToRunVM(c Caller, self *Standing) Right {
	if Asks(c, self) {
		return Start
	}
	return Person
}

// ToAnswerAsk is the right that a selection needs. Delegated is cloud.agentsStartWithoutAsking.
func ToAnswerAsk(c Caller, self *Standing, selection string, delegated bool) Right {
	switch {
	case !SeesAll(c, self):
		return Person // it cannot know of any
	case selection == protocol.SelectNotNow, selection == protocol.SelectStart && delegated && Asks(c, self):
		return Decline
	}
	return Person
}
