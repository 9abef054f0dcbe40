package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/peer"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) profileFor(r *request, harness string) (profile *catalog.Profile, env map[string]string, err error) {
	if env, err = s.environment(r, nil); err == nil && harness == "" {
		harness, err = catalog.Default(s.Config.Current(), env)
	}
	if err == nil {
		profile, err = catalog.Lookup(s.Config.Current(), harness)
	}
	return profile, env, err
}

func (s *Server) loginState(r *request, p protocol.LoginRef) (protocol.HarnessLogin, error) {
	profile, env, err := s.profileFor(r, p.Harness)
	if err != nil {
		return protocol.HarnessLogin{}, err
	}
	found, err := profile.FindLogin(env)
	return protocol.HarnessLogin{Harness: profile.Name, Service: found.Service, Own: found.Works, Personal: s.machine().For(r.caller).Personal}, err
}

func (s *Server) loginInstall(r *request, p protocol.LoginInstallParams) (protocol.Empty, error) {
	if p.Harness == "" {
		return protocol.Empty{}, missing(r, "a harness")
	}
	profile, env, err := s.profileFor(r, p.Harness)
	if err != nil {
		return protocol.Empty{}, err
	}
	return protocol.Empty{}, profile.Install(s.Dir, env, p.PassedLogin)
}

func (s *Server) loginForget(*request, protocol.Empty) (protocol.LoginsForgotten, error) {
	had, err := s.logins.Forget()
	return protocol.LoginsForgotten{Harnesses: had}, err
}

// loginWish is a start, as far as its login goes.
type loginWish struct {
	protocol.Start
	by     protocol.Actor
	person bool                              // and not an agent whose ask they granted
	env    func() (map[string]string, error) // in which the person's login is looked for
}

// settleLogin decides on a start's login, and passes it if that is the answer. Via is the start's own.
func (s *Server) settleLogin(ctx context.Context, link *peer.Link, via string, w loginWish) (protocol.LoginReason, error) {
	if (!link.Cloud() && !link.Info().CallerOwnsVM && w.Login == "") || (w.Ensure && link.Exact(w.Name) != "") {
		return "", nil
	}
	f := authority.LoginFacts{Asked: w.Login, Stored: s.Config.Current().Cloud.Login, Person: w.person, Terminal: w.Confirm != ""}
	var login catalog.Found
	var err error
	if f.Choice() != protocol.LoginNone {
		if login, err = s.learnLogin(ctx, link, via, &w, &f); err != nil {
			return "", err
		}
	}
	step, reason := authority.Login(f)
	switch {
	case step == authority.LoginSkip:
		return reason, nil
	case reason == protocol.LoginMachineMissing:
		return "", protocol.Errorf(protocol.ReasonLoginMissing, "%s has no login of its own on %s (%s); the person can sign in there, or start with --login pass", w.Harness, link.Name(), reason)
	case step == authority.LoginRefuse:
		return "", protocol.Errorf(protocol.ReasonLoginChoice, "%s has no login on %s, and the person has not agreed to pass theirs (%s); they can start with --login pass, or set cloud.login in config.json. --login none starts without one", w.Harness, link.Name(), reason)
	case !login.Passable():
		return "", protocol.Errorf(protocol.ReasonAgentLogin, "%s has no login on %s, and none here to pass; set its API key or run `acpmux harness login %[1]s`, or start with --login none", w.Harness, link.Name())
	case step == authority.LoginConfirm:
		if agreed, err := s.confirmLogin(link, w); !agreed || err != nil {
			return protocol.LoginChoseNone, err
		}
	}
	if err := s.logins.Pass(ctx, link, w.Harness, login); err != nil {
		return "", err
	}
	s.Audit.Add(protocol.AuditEntry{Action: "login", Outcome: protocol.OutcomeDone, By: w.by, Detail: fmt.Sprintf("passed the login of %s to %s (%s)", w.Harness, link.Name(), reason)})
	return reason, nil
}

// learnLogin fills in the facts and the harness, and returns the login that would be passed.
func (s *Server) learnLogin(ctx context.Context, link *peer.Link, via string, w *loginWish, f *authority.LoginFacts) (login catalog.Found, err error) {
	if host := link.Info(); host.Connected && f.Choice() == "" && !slices.Contains(host.Capabilities, protocol.CanLogins) {
		return login, nil
	}
	var there protocol.HarnessLogin
	state := s.methods[string(protocol.LoginState)].about().request(jsonrpc.Marshal(protocol.LoginRef{Harness: w.Harness}))
	state.Via = via
	if err := link.Call(ctx, state, &there); err != nil {
		return login, err
	}
	host := link.Info()
	w.Harness = cmp.Or(w.Harness, there.Harness)
	profile, unknown := catalog.Lookup(s.Config.Current(), w.Harness)
	f.Passable = unknown == nil && profile.Passes() && there.Service != ""
	f.Owner, f.Personal, f.MachineLogin = via == "" && authority.OwnsHost(host), there.Personal, there.Own
	if !f.Passable || !f.Owner {
		return login, nil
	} else if login, err = s.logins.Get(w.Harness); err != nil {
		return login, err
	}
	if f.Cached = login.Passable(); !f.Cached {
		env, err := w.env()
		if err == nil {
			login, err = profile.FindLogin(env)
		}
		if err != nil || (!login.Works && !login.Passable()) {
			return login, err // there is none to judge
		}
	}
	f.Passable = login.Passable() && login.Service == there.Service && (login.Rotating == nil || host.CallerOwnsVM)
	return login, nil
}

// confirmLogin has the client put the question, or takes its answer.
func (s *Server) confirmLogin(link *peer.Link, w loginWish) (agreed bool, err error) {
	store := func(choice protocol.LoginChoice) error {
		err := s.Config.Set(choice, "cloud", "login")
		if err == nil {
			s.Audit.Add(protocol.AuditEntry{Action: "login", Outcome: protocol.OutcomeDone, By: w.by, Detail: "set cloud.login to " + string(choice)})
		}
		return err
	}
	switch w.Confirm {
	case protocol.ConfirmYes, protocol.ConfirmNo:
		return w.Confirm == protocol.ConfirmYes, nil
	case protocol.ConfirmAlways:
		return true, store(protocol.LoginPass)
	case protocol.ConfirmNever:
		return false, store(protocol.LoginNone)
	}
	return false, protocol.Errorf(protocol.ReasonLoginConfirm, "%s has no login on %s. Yours can be passed to it, where its agents can read it, and to your other VMs until `acpmux cloud forget`.", w.Harness, link.Name())
}

// sendStart settles a start's login, sends the start, and puts the reason in its result.
func (s *Server) sendStart(ctx context.Context, link *peer.Link, start peer.Request, w loginWish, result any) error {
	reason, err := s.settleLogin(ctx, link, start.Via, w)
	if err != nil {
		return err
	}
	start.Params = jsonrpc.WithMeta(start.Params, nil, jsonrpc.Changes{"login": nil, "confirm": nil})
	err = link.Call(ctx, start, result)
	switch result := result.(type) {
	case *protocol.Summary:
		result.Login = reason
	case *protocol.SessionResult:
		result.Meta.Acpmux.Login = reason
	}
	return err
}
