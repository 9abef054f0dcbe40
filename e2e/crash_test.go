package e2e

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

var (
	crashSeed  = flag.Uint64("crash-seed", 0, "seed of the crash test's pauses; 0 picks one")
	crashKills = flag.Int("crash-kills", 200, "how often the crash test kills the daemon")
)

func TestNothingIsLostOrRepeatedAcrossCrashes(t *testing.T) {
	r := parallel(t)
	r.Configure(object{"harnesses": object{"test": r.Harness(), "v2": harnessV2(r)}})
	seed := cmp.Or(*crashSeed, rand.Uint64())
	t.Logf("-crash-seed=%d", seed)

	streams := []rig.Session{r.Named("one"), r.Named("two"), r.Create(protocol.Start{Name: "three", Harness: "v2"})}
	queue, asker, held := r.Named("queue"), r.Named("asker"), r.Named("held")
	sessions := append([]rig.Session{queue, asker, held}, streams...)
	agents := agentPIDs(sessions)

	var sends []*rig.Process
	for _, s := range streams {
		send := r.Start("send", s.SessionID, "chunks 100000000 every=500us until=stop")
		send.Prints("1\n")
		sends = append(sends, send)
	}
	approved := r.Start("send", "held", "ask execute make")
	card := held.AwaitPending(1)[0]
	queued := r.Start("send", "held", "chunks 50")
	held.AwaitEvent(protocol.KindQueued, "chunks 50")

	feeding, stopFeeding := context.WithCancel(t.Context())
	answering, stopAnswering := context.WithCancel(t.Context())
	var feeders, answerers sync.WaitGroup
	defer func() {
		stopFeeding()
		stopAnswering()
		feeders.Wait()
		answerers.Wait()
	}()
	var fed, asked int
	feeders.Go(func() { fed = feed(feeding, r, queue, queueScript) })
	feeders.Go(func() { asked = feed(feeding, r, asker, askScript) })
	for range 2 {
		answerers.Go(func() { answerAll(answering, r, asker) })
	}

	killRepeatedly(r, rand.New(rand.NewPCG(seed, 0)), *crashKills)
	stopFeeding()
	feeders.Wait()
	r.Open("stop")

	for i, s := range streams {
		printed := sends[i].Exits(0).Stdout
		count, err := strconv.Atoi(s.Recorded(testagent.KindChunks)[0])
		rig.Check(t, err)
		rig.Equal(t, printed, testagent.Chunks("", count))
		rig.Equal(t, s.Text(), printed)
		rig.Equal(t, len(prompts(s)), 1)
		t.Logf("%d chunks", count)
	}
	t.Logf("%d prompts, %d approvals", fed+asked, 2*asked)
	if fed < 3 || asked < 3 {
		t.Fatal("too little work got through to prove anything")
	}

	var reply strings.Builder
	for i := range fed {
		reply.WriteString(testagent.Chunks(fmt.Sprint(i, "."), 30))
	}
	ranOnce(r, queue, fed, queueScript)
	rig.Equal(t, queue.Text(), reply.String())

	var given list
	for i := range 2 * asked {
		given = append(given, fmt.Sprint(i, ": ", optionFor(strconv.Itoa(i))))
	}
	ranOnce(r, asker, asked, askScript)
	rig.Equal(t, slices.Sorted(slices.Values(answers(asker))), slices.Sorted(slices.Values(given)))
	rig.Equal(t, len(decisions(r, asker)), 2*asked)

	rig.Equal(t, held.Info().Pending, []protocol.Pending{card})
	held.Respond(card, "allow")
	rig.Equal(t, approved.Exits(0).Stdout, "allowed\n")
	rig.Equal(t, queued.Exits(0).Stdout, testagent.Chunks("", 50))
	rig.Equal(t, prompts(held), list{"ask execute make", "chunks 50"})
	rig.Equal(t, answers(held), list{"make: allow"})
	rig.Equal(t, agentPIDs(sessions), agents)
}

func agentPIDs(sessions []rig.Session) (pids []int) {
	for _, s := range sessions {
		pids = append(pids, s.Info().AgentPID)
	}
	return pids
}

// queueScript makes every third prompt several times the size of a pipe, so
// that some kills find one half written.
func queueScript(i int) string {
	script := fmt.Sprintf("chunks 30 prefix=%d. ;; sleep 20ms", i)
	if i%3 == 0 {
		script += "\n#" + strings.Repeat(fmt.Sprint(i%10), 250_000)
	}
	return script
}

func askScript(i int) string { return fmt.Sprintf("& ask execute %d ;; ask execute %d", 2*i, 2*i+1) }

func optionFor(command string) string { return list{"allow", "reject"}[command[len(command)-1]%2] }

func ranOnce(r *rig.Rig, s rig.Session, count int, script func(int) string) {
	r.T.Helper()
	s.AwaitStatus(protocol.StatusReady)
	received, results := prompts(s), s.Events(protocol.KindTurnResult)
	rig.Equal(r.T, []int{len(received), len(results)}, []int{count, count})
	for i := range count {
		rig.Equal(r.T, received[i], script(i))
		turn := rig.Decode[protocol.Turn](r, results[i].Msg)
		rig.Equal(r.T, list{turn.PromptID, string(turn.Status)}, list{strconv.Itoa(i), string(protocol.TurnCompleted)})
	}
}

// killRepeatedly never starts a daemon itself. One kill in four falls during start-up.
func killRepeatedly(r *rig.Rig, random *rand.Rand, kills int) {
	r.T.Helper()
	for killed := 0; killed < kills; {
		var daemons []int
		rig.Eventually(r.T, "there is a new daemon", func() bool {
			daemons = r.Daemons()
			return len(daemons) > 0
		})
		longest := 10 * time.Millisecond
		if random.IntN(4) > 0 {
			r.AwaitDaemon()
			longest = 60 * time.Millisecond
		}
		time.Sleep(time.Duration(random.Int64N(int64(longest))))
		// One that lost the race to start has gone by itself.
		if syscall.Kill(daemons[0], syscall.SIGKILL) == nil {
			r.AwaitGone(daemons[0])
			killed++
		}
	}
	r.AwaitDaemon()
}

// persist runs work on one connection after another until it succeeds. A
// refusal, unlike a lost connection, fails the test.
func persist(r *rig.Rig, work func(*rig.Conn) error) bool {
	var err error
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		var c *rig.Conn
		if c, err = r.TryDial(); err != nil {
			continue
		}
		err = work(c)
		c.Close()
		if err == nil {
			return true
		} else if _, refused := errors.AsType[*protocol.Error](err); refused {
			break
		}
	}
	r.T.Errorf("a client gave up: %v (%s)", err, protocol.ReasonOf(err))
	return false
}

// feed keeps three prompts in a session until ctx ends, and returns how many it
// sent. After a lost connection it sends the unanswered ones again under the same ids.
func feed(ctx context.Context, r *rig.Rig, s rig.Session, script func(int) string) int {
	const depth = 3
	sent := 0
	for done := 0; ctx.Err() == nil || done < sent; done++ {
		if ctx.Err() == nil {
			sent = done + depth
		}
		if !persist(r, func(c *rig.Conn) error {
			var replies []rig.Reply[protocol.PromptResult]
			for i := done; i < sent; i++ {
				replies = append(replies, rig.Go(c, protocol.SessionPrompt, s.Params(script(i), protocol.PromptMeta{PromptID: strconv.Itoa(i)})))
				if _, err := c.TryAwait(func(m rig.Message) bool { return m.Method == protocol.NotifyAccepted }); err != nil {
					return cmp.Or(replies[len(replies)-1].Err(), err)
				}
			}
			return replies[0].Err()
		}) {
			break
		}
	}
	return sent
}

// answerAll answers a session's requests until ctx ends, racing others that do the same.
func answerAll(ctx context.Context, r *rig.Rig, s rig.Session) {
	for ctx.Err() == nil && persist(r, func(c *rig.Conn) error {
		detail, err := rig.Go(c, protocol.Info, s.Ref).Try()
		for _, card := range detail.Pending {
			params := protocol.RespondParams{Ref: s.Ref, PermissionID: card.PermissionID, OptionID: optionFor(card.Request.Command)}
			if err := rig.Go(c, protocol.Respond, params).Err(); err != nil && protocol.ReasonOf(err) != protocol.ReasonAnswered {
				return err
			}
		}
		return err
	}) {
		time.Sleep(10 * time.Millisecond)
	}
}
