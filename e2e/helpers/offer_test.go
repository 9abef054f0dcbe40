package helpers

import (
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestAgentOffersAndOnlyThePersonAnswers(t *testing.T) {
	r := parallel(t)
	lead := newLead(r)
	sub := r.Mkdir("work", "sub")
	send := r.Start("send", "lead", use("offer_task", object{"title": "Tidy up", "prompt": "cwd", "cwd": "sub"}))
	rig.Contains(t, send.Exits(0).Stderr, "lead offers a side task: Tidy up")
	rig.Contains(t, lead.Say(`run acpmux offer add "Another" say no`), "exit 0")

	r.OK("daemon", "restart")
	offers := lead.Info().Offers
	rig.Equal(t, len(offers), 2)
	rig.Equal(t, offers[0].Task, protocol.Task{Title: "Tidy up", Prompt: "cwd", Cwd: sub, Harness: "test"})
	rig.Contains(t, r.OK("offer", "ls"), "Tidy up", "in "+sub, "say no", "acpmux offer start lead "+offers[1].OfferID)
	rig.Contains(t, r.Fails(2, "offer", "start", "lead"), "2 open offers")

	for _, verb := range []string{"start", "dismiss"} {
		rig.Contains(t, lead.Say("run acpmux offer "+verb+" @ "+offers[1].OfferID), "only the person", "exit 1")
	}
	rig.Equal(t, len(rig.Do(r, protocol.Sessions, protocol.SessionsParams{}).Sessions), 1)

	rig.Equal(t, r.OK("offer", "start", "lead", offers[0].OfferID, "-n", "tidy"), "tidy\n")
	tidy := r.Find("tidy")
	tidy.AwaitEvent(protocol.KindText, sub)
	rig.Equal(t, tidy.Recorded(testagent.KindPrompt), []string{"cwd"})
	rig.Contains(t, r.OK("offer", "dismiss", "lead"), "Another")

	r.OK("daemon", "restart")
	rig.Equal(t, len(lead.Info().Offers), 0)
	rig.Equal(t, tidy.Info().ParentID, lead.SessionID)
	rig.Contains(t, lead.Say("run acpmux session rm tidy"), "only its own helpers")
	rig.Contains(t, r.OK("history", "lead"), "Offered: `Tidy up: cwd`", "Offer: `accepted`", "Offer: `dismissed`")
}

func offer(s rig.Session) protocol.OfferParams {
	return protocol.OfferParams{Ref: s.Ref, Task: protocol.Task{Title: "A task", Prompt: "say hello"}}
}

func TestOfferLimits(t *testing.T) {
	r := parallel(t)
	chat, other := r.Named("chat"), r.Named("other")
	for _, task := range []protocol.Task{{Title: "a"}, {Prompt: "b"}, {Title: "a", Prompt: strings.Repeat("b", 64<<10+1)}} {
		rig.Refused(t, rig.Try(r, protocol.OfferSession, protocol.OfferParams{Ref: chat.Ref, Task: task}), protocol.ReasonBadParams)
	}
	unknown := offer(chat)
	unknown.Harness = "nonesuch"
	rig.Refused(t, rig.Try(r, protocol.OfferSession, unknown), protocol.ReasonNoHarness)

	asOther := object{"sessionId": chat.SessionID, "title": "a", "prompt": "b", "_meta": object{"acpmux": object{"caller": other.SessionID}}}
	rig.Refused(t, rig.Try(r, protocol.Method[object, object](protocol.OfferSession), asOther), protocol.ReasonPersonOnly)

	for range 8 {
		rig.Do(r, protocol.OfferSession, offer(chat))
	}
	rig.Refused(t, rig.Try(r, protocol.OfferSession, offer(chat)), protocol.ReasonLimit, "8")
	r.OK("offer", "dismiss", "chat", chat.Info().Offers[0].OfferID)
	rig.Do(r, protocol.OfferSession, offer(chat))
}

func TestAnOfferIsAnsweredOnceInItsOwnChat(t *testing.T) {
	r := parallel(t)
	chat, one, two := r.Named("chat"), r.Named("one"), r.Named("two")
	id := rig.Do(r, protocol.OfferSession, offer(chat)).OfferID
	answer := func(s rig.Session, outcome, child string) protocol.OfferRespondParams {
		params := protocol.OfferRespondParams{Ref: s.Ref, OfferAnswer: protocol.OfferAnswer{OfferID: id, Outcome: outcome}}
		if child != "" {
			params.ChildSessionID = protocol.Raw(child)
		}
		return params
	}
	for _, c := range []struct {
		params protocol.OfferRespondParams
		reason protocol.Reason
	}{
		{answer(chat, "accepted", ""), protocol.ReasonBadParams},
		{answer(chat, "accepted", "null"), protocol.ReasonBadParams},
		{answer(chat, "accepted", "1"), protocol.ReasonBadParams},
		{answer(chat, "accepted", `"chat"`), protocol.ReasonBadParams},
		{answer(chat, "accepted", `"nobody"`), protocol.ReasonNoSession},
		{answer(chat, "dismissed", `"one"`), protocol.ReasonBadParams},
		{answer(chat, "dismissed", "null"), protocol.ReasonBadParams},
		{answer(chat, "Dismissed", ""), protocol.ReasonBadParams},
		{answer(one, "dismissed", ""), protocol.ReasonNoOffer},
	} {
		rig.Refused(t, rig.Try(r, protocol.OfferRespond, c.params), c.reason)
	}

	c := r.Dial()
	a, b := rig.Go(c, protocol.OfferRespond, answer(chat, "accepted", `"one"`)), rig.Go(r.Dial(), protocol.OfferRespond, answer(chat, "accepted", `"two"`))
	rig.Equal(t, protocol.ReasonOf(a.Err())+protocol.ReasonOf(b.Err()), protocol.ReasonNoOffer)
	rig.Equal(t, one.Info().ParentID+two.Info().ParentID, chat.SessionID)

	// A chat cannot become the child of its own child.
	if one.Info().ParentID == "" {
		one = two
	}
	id = rig.Do(r, protocol.OfferSession, offer(one)).OfferID
	rig.Refused(t, rig.Try(r, protocol.OfferRespond, answer(one, "accepted", string(jsonrpc.Marshal(chat.SessionID)))), protocol.ReasonBadParams)
}

func TestSideChats(t *testing.T) {
	r := parallel(t)
	main, side := r.Named("main"), r.Named("side")
	rig.Refused(t, rig.Try(r, protocol.Side, protocol.SideParams{Ref: side.Ref}), protocol.ReasonBadParams, "chat")
	rig.Refused(t, rig.Try(r, protocol.Side, protocol.SideParams{Ref: side.Ref, Chat: "side"}), protocol.ReasonBadParams)
	rig.Refused(t, rig.Try(r, protocol.Side, protocol.SideParams{Ref: side.Ref, Chat: "nobody"}), protocol.ReasonNoSession)
	rig.Do(r, protocol.Side, protocol.SideParams{Ref: side.Ref, Chat: "main"})
	rig.Refused(t, rig.Try(r, protocol.Side, protocol.SideParams{Ref: main.Ref, Chat: "side"}), protocol.ReasonBadParams, "side chat itself")
	r.OK("daemon", "restart")
	rig.Equal(t, side.Info().SideOf, main.SessionID)
	rig.Equal(t, main.Info().SideOf, "")
}
