package machines

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

// gated are the methods behind the host gate.
var gated = list{string(protocol.AgentStart), string(protocol.AgentTrust), string(protocol.TransferReceive), string(protocol.TransferFinish)}

// checkGate tries every word on every gated method. Absent and owner are what those two give; any other word gives other.
func checkGate(r *rig.Rig, absent, owner, other protocol.Reason) {
	c := r.DialAs(r.PeerToken())
	for _, method := range gated {
		for word, want := range map[string]protocol.Reason{
			"": absent, `"owner"`: owner, `"team"`: other, `"Owner"`: other, `"owner "`: other, `""`: other, `null`: other, `true`: other, `["owner"]`: other,
		} {
			params := object{"cwd": r.Work}
			if word != "" {
				params["vm_kind"] = protocol.Raw(word)
			}
			got := protocol.ReasonOf(try(c, protocol.Method[any, any](method), params))
			if got != protocol.ReasonHostUnverified && got != protocol.ReasonTeamVM && got != protocol.ReasonNoMethod {
				got = "" // past the gate, whatever came of it
			}
			if got != want {
				r.T.Errorf("%s with vm_kind %s: got %q, want %q", method, word, got, want)
			}
		}
	}
}

const (
	unverified = protocol.ReasonHostUnverified
	blocked    = protocol.ReasonTeamVM
)

func TestHostGate(t *testing.T) {
	for kind, want := range map[string][3]protocol.Reason{
		"": {"", "", unverified}, "cloud": {unverified, "", unverified}, "team": {blocked, blocked, blocked}, "laptop": {blocked, blocked, blocked},
	} {
		t.Run(kind, func(t *testing.T) {
			r := near(t)
			r.Env[protocol.EnvHostKind] = kind
			checkGate(r, want[0], want[1], want[2])
		})
	}
}

func TestAppStartNeedsATrustedFolderEvenFromThePerson(t *testing.T) {
	r := near(t)
	start := protocol.AgentStartParams{Cwd: r.Work, Model: "large"}
	rig.Refused(t, rig.Try(r, protocol.AgentStart, start), protocol.ReasonUntrusted)
	rig.Do(r, protocol.AgentTrust, protocol.AgentTrustParams{TrustParams: protocol.TrustParams{Cwd: r.Work, Level: protocol.Trusted}})
	rig.Contains(t, r.Find(rig.Do(r, protocol.AgentStart, start).SessionID).Say("settings"), "model=large")
}
