package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

const mib = 1 << 20

func TestCaseHugeLine(t *testing.T) {
	r := parallel(t)
	s, other := r.Named("a"), r.Named("b")
	bystander := busy(other)
	editor := joinedClient(r, s)
	want := strings.Repeat("x", 70_000) + "\n" + strings.Repeat("x", 12*mib) + "end\n"
	rig.Equal(t, r.OK("send", "a", fmt.Sprintf(`big 70000 ;; say "\n" ;; big %d ;; say "end\n"`, 12*mib)), want)
	awaitText(editor, "end")
	rig.Equal(t, editor.Text(), want)
	rig.Equal(t, s.Text(), want)

	// The bound is loose: it only tells a daemon that drops the line from one that keeps it.
	const flood = 12 * protocol.MaxMessage
	daemon, agent, peak := r.Status().PID, s.Info().AgentPID, 0
	before := rig.Memory(daemon)
	send := r.Start("send", "a", fmt.Sprintf("flood %d ;; touch flooded ;; hang", flood))
	rig.Eventually(t, "the flood ends", func() bool {
		peak = max(peak, rig.Memory(daemon))
		return r.Exists("flooded") || !rig.Alive(agent)
	})
	if peak-before > flood/2 {
		t.Errorf("the daemon grew by %d MiB", (peak-before)/mib)
	}
	rig.Contains(t, send.Exits(1).Stderr, "32 MiB")
	rig.Equal(t, s.Info().LastTurn.Reason, protocol.ReasonAgentOutput)
	rig.Equal(t, s.Say("say again"), "again")

	r.Open("go")
	rig.Equal(t, other.Completes(bystander), "working")
	rig.Equal(t, r.Status().PID, daemon)
}

func TestCaseBigHistory(t *testing.T) {
	const events, size = 60_000, 600
	r := parallel(t)
	s := r.Named("a")
	empty := rig.Memory(r.Status().PID)
	rig.Equal(t, s.Prompt(fmt.Sprintf("prose %d %d", events, size)).Turn().Status, protocol.TurnCompleted)
	r.KillDaemon()
	daemon := r.Status().PID

	deaf, err := home.Dial(r.Home.Socket())
	rig.Check(t, err)
	defer deaf.Close()
	everything := protocol.EventsParams{Ref: s.Ref, AfterSeq: new(uint64(0)), Limit: new(0), EventStream: true}
	_, err = deaf.Write(append(jsonrpc.AppendRequest(nil, []byte("1"), string(protocol.Attach), jsonrpc.Marshal(everything)), '\n'))
	rig.Check(t, err)

	normal := r.Dial()
	page := rig.Call(normal, protocol.Attach, protocol.EventsParams{Ref: s.Ref, Kinds: list{protocol.KindText}})
	rig.Equal(t, page.HasMore, true)
	rig.Contains(t, string(page.Events[len(page.Events)-1].Msg), fmt.Sprintf(`"%d The test`, events))
	rig.Equal(t, s.Say("chunks 2000"), testagent.Chunks("", 2000))
	awaitText(normal, "2000\n")
	rig.Equal(t, normal.Text(), testagent.Chunks("", 2000))
	if grown := rig.Memory(daemon) - empty; grown > events*size/2 {
		t.Errorf("with %d MiB of history the daemon holds %d MiB more than with none", events*size/mib, grown/mib)
	}

	// The slow client has lost nothing either.
	slow, last := r.Over(deaf), s.Info().LastSeq
	slow.Await("the last event", func(m rig.Message) bool { return m.Get("params.seq").Uint() == last })
	for i, m := range slow.Received(protocol.NotifyEvent) {
		if seq := m.Get("params.seq").Int(); seq != int64(i+1) {
			t.Fatalf("event %d came in place %d", seq, i+1)
		}
	}
}
