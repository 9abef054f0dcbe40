package cli

import (
	"context"
	"strings"

	"github.com/acpmux/acpmux/protocol"
)

// withLogin makes a start, asks about its login if the daemon wants that, and says what came of it.
func (a *app) withLogin(ctx context.Context, start *protocol.Start, send func() (protocol.SessionResult, error)) (protocol.SessionResult, error) {
	if atTerminal() {
		start.Confirm = protocol.ConfirmAsk
	}
	session, err := send()
	if protocol.ReasonOf(err) == protocol.ReasonLoginConfirm && start.Confirm != "" {
		a.notef("%v", err)
		if start.Confirm, err = confirmLogin(ctx); err == nil {
			session, err = send()
		}
	}
	if err != nil {
		return session, err
	}
	switch started := session.Meta.Acpmux; started.Login {
	case protocol.LoginInstallCached, protocol.LoginInstallChosen, protocol.LoginConfirmFirst:
		a.notef("passed your %s login to %s (%s); it is cached until `acpmux cloud forget`", started.Harness, started.Peer, started.Login)
	case "":
	default:
		if start.Login == protocol.LoginPass {
			a.notef("no login was passed to %s (%s): %s", started.Peer, started.Login, whyNotPassed(started.Login))
		}
	}
	return session, nil
}

func whyNotPassed(reason protocol.LoginReason) string {
	switch reason {
	case protocol.LoginNoTransfer:
		return "it must be a key or long-lived token of Claude Code, Codex or Gemini, for the endpoint that the host uses"
	case protocol.LoginCallerNotOwner:
		return "the host is not known to be the caller's own"
	case protocol.LoginGuestNotOwner:
		return "the host says that it is a team's"
	case protocol.LoginMachineKept:
		return "the host has its own"
	}
	return "the person chose none"
}

func confirmLogin(ctx context.Context) (protocol.LoginConfirm, error) {
	if err := discardTyped(); err != nil {
		return "", err
	}
	ask("Pass it? [y]es, [a]lways, [N]o, never: ")
	line, err := readLine(ctx)
	if err != nil {
		return "", usagef("the question was not answered; run the command again, or choose with --login")
	}
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return protocol.ConfirmYes, nil
	case "a", "always":
		return protocol.ConfirmAlways, nil
	case "never":
		return protocol.ConfirmNever, nil
	}
	return protocol.ConfirmNo, nil
}

func (a *app) forgetLogins(ctx context.Context) error {
	result, err := call(ctx, a, protocol.LoginForget, protocol.Empty{})
	if err != nil {
		return err
	} else if len(result.Harnesses) == 0 {
		return a.result(result, "no login was cached")
	}
	return a.result(result, "forgot the login of %s; what was passed stays on its hosts", strings.Join(result.Harnesses, ", "))
}
