package authority

import (
	"cmp"

	"github.com/acpmux/acpmux/protocol"
)

// LoginStep is what a start does about its harness's login.
type LoginStep string

// The steps.
const (
	LoginSkip    LoginStep = "skip"
	LoginRefuse  LoginStep = "refuse"
	LoginInstall LoginStep = "install"
	LoginConfirm LoginStep = "confirm" // and then install
)

// LoginFacts are what decides that.
type LoginFacts struct {
	Asked, Stored protocol.LoginChoice // --login and cloud.login
	Person        bool                 // it is the person who asks, and not an agent whose ask they granted
	Terminal      bool                 // whoever asks can be asked back
	Passable      bool
	Owner         bool // the caller owns the host
	Personal      bool // the host shows no team evidence
	MachineLogin  bool
	Cached        bool
}

// Choice is the one in force.
func (f LoginFacts) Choice() protocol.LoginChoice {
	if !f.Person && f.Stored != "" && f.Stored != protocol.LoginPass {
		return f.Stored
	}
	return cmp.Or(f.Asked, f.Stored)
}

// Login decides which login a harness uses on a host. An odd choice counts as none.
func Login(f LoginFacts) (LoginStep, protocol.LoginReason) {
	switch choice := f.Choice(); {
	case choice != "" && choice != protocol.LoginPass && choice != protocol.LoginMachine:
		return LoginSkip, protocol.LoginChoseNone
	case !f.Passable:
		return LoginSkip, protocol.LoginNoTransfer
	case !f.Owner:
		return LoginSkip, protocol.LoginCallerNotOwner
	case !f.Personal:
		return LoginSkip, protocol.LoginGuestNotOwner
	case f.MachineLogin:
		return LoginSkip, protocol.LoginMachineKept
	case choice == protocol.LoginMachine:
		return LoginRefuse, protocol.LoginMachineMissing
	case f.Cached:
		return LoginInstall, protocol.LoginInstallCached
	case f.Stored == protocol.LoginPass, f.Person && f.Asked == protocol.LoginPass:
		return LoginInstall, protocol.LoginInstallChosen
	case !f.Person || !f.Terminal:
		return LoginRefuse, protocol.LoginNeedsChoice
	}
	return LoginConfirm, protocol.LoginConfirmFirst
}

// OwnsHost reports whether a host is the person's own, for a login. One that they
// saved is; a Cloud VM or a lease needs the attach answer.
func OwnsHost(host protocol.PeerInfo) bool { return host.CallerOwnsVM || (!host.Cloud && !host.Leased) }
