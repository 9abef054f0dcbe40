package protocol

// The methods about the login that a harness uses on another machine.
const (
	LoginState   Method[LoginRef, HarnessLogin]    = "_acpmux/login_state"
	LoginInstall Method[LoginInstallParams, Empty] = "_acpmux/login_install"
	LoginForget  Method[Empty, LoginsForgotten]    = "_acpmux/login_forget"
)

// CanLogins is advertised by a daemon that can be passed a login.
const CanLogins = "harness-login-v1"

// LoginChoice says which login a harness is to use on a host.
type LoginChoice string

// The choices.
const (
	LoginPass    LoginChoice = "pass"    // the person's, from this machine
	LoginMachine LoginChoice = "machine" // the host's own
	LoginNone    LoginChoice = "none"    // do nothing about it
)

// LoginChoices lists them.
var LoginChoices = []LoginChoice{LoginPass, LoginMachine, LoginNone}

// LoginConfirm is what a client that has the person before it says of the confirm.
type LoginConfirm string

// A start with ConfirmAsk may fail with ReasonLoginConfirm, and is then repeated with the answer.
const (
	ConfirmAsk    LoginConfirm = "ask"
	ConfirmYes    LoginConfirm = "yes"
	ConfirmAlways LoginConfirm = "always" // and store pass
	ConfirmNo     LoginConfirm = "no"
	ConfirmNever  LoginConfirm = "never" // and store none
)

// LoginReason says why a start did or did not pass a login.
type LoginReason string

// The reasons, in the order in which they are tried.
const (
	LoginChoseNone      LoginReason = "chose-none"
	LoginNoTransfer     LoginReason = "no-transfer-for-harness"
	LoginCallerNotOwner LoginReason = "caller-not-owner"
	LoginGuestNotOwner  LoginReason = "guest-not-owner"
	LoginMachineKept    LoginReason = "machine-login-kept"
	LoginMachineMissing LoginReason = "machine-login-missing"
	LoginInstallCached  LoginReason = "install-cached"
	LoginInstallChosen  LoginReason = "install-chosen"
	LoginNeedsChoice    LoginReason = "needs-login-choice"
	LoginConfirmFirst   LoginReason = "confirm-first"
)

// Reasons of errors about logins.
const (
	ReasonLoginMissing = "login." + Reason(LoginMachineMissing)
	ReasonLoginChoice  = "login." + Reason(LoginNeedsChoice)
	ReasonLoginConfirm = "login." + Reason(LoginConfirmFirst)
)

// LoginRef names a harness, or with "" the default one.
type LoginRef struct {
	Harness string `json:"harness,omitzero"`
}

// HarnessLogin is how a harness is signed in on a machine.
type HarnessLogin struct {
	Harness  string `json:"harness"`
	Service  string `json:"service,omitzero"` // a digest of whose logins it takes, and where it sends them; "" if none can be passed
	Own      bool   `json:"own"`              // it needs none from elsewhere
	Personal bool   `json:"personal"`         // the machine shows no team evidence
}

// PassedLogin is a login on its way to a host. It never holds a refresh token.
type PassedLogin struct {
	Variable string `json:"variable,omitzero"` // that the harness knows a key by; "" for a short-lived token
	Token    string `json:"token"`
	Account  string `json:"account,omitzero"`  // of a short-lived token
	Identity string `json:"identity,omitzero"` // its OpenID token, unsigned
}

// LoginInstallParams gives a harness a login.
type LoginInstallParams struct {
	Gated
	PassedLogin
	Harness string `json:"harness"`
}

// LoginsForgotten names the harnesses whose logins were cached for passing.
type LoginsForgotten struct {
	Harnesses []string `json:"harnesses"`
}
