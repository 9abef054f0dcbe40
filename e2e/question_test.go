package e2e

import (
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

const shirt = `{"colour":"red","note":"größe \"x\"\n","sizes":["S","L"]}`

func TestQuestionIsAnsweredUnchanged(t *testing.T) {
	bothVersions(t, func(t *testing.T, r *rig.Rig) {
		s := r.Named("a")
		send := r.Start("send", "a", "question")
		question := s.AwaitPending(1)[0].Request.Question
		rig.Equal(t, question.Message, testagent.FormMessage)
		rig.Equal(t, len(question.Fields), 3)
		rig.Equal(t, question.Fields[0], protocol.Field{
			Key: "colour", Type: protocol.FieldString, Title: "Colour", Required: true,
			Choices: []protocol.Choice{{Value: "red", Title: "Red"}, {Value: "blue", Title: "Blue"}},
		})
		rig.Equal(t, question.Fields[1].Type, protocol.FieldArray)
		r.KillDaemon()
		r.OK("answer", "a", shirt)
		rig.Equal(t, send.Exits(0).Stdout, shirt+"\n")
	})
}

func TestNoPolicyAnswersAQuestion(t *testing.T) {
	r := parallel(t)
	for _, policy := range protocol.Policies {
		s := r.Create(protocol.Start{Policy: policy})
		addRule(r, s, protocol.EffectAllow, "tool", "*")
		p := s.Prompt("question")
		s.AwaitPending(1)
		r.OK("deny", s.SessionID)
		rig.Equal(t, s.Completes(p), "decline\n")
	}
}

func TestBadAnswersAreRefused(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	p := s.Prompt("question")
	card := s.AwaitPending(1)[0]
	accept, _ := card.Request.Option(protocol.AllowOnce)
	answer := func(answers protocol.Raw) error {
		return rig.Try(r, protocol.Respond, protocol.RespondParams{Ref: s.Ref, PermissionID: card.PermissionID, OptionID: accept.OptionID, Answers: answers})
	}
	rig.Refused(t, answer(nil), protocol.ReasonBadAnswers)
	for answers, cause := range map[string]string{
		`["red"]`:                       "object",
		`"red"`:                         "object",
		`{}`:                            "colour",
		`{"colour":"green"}`:            "blue",
		`{"colour":7}`:                  "colour",
		`{"colour":"red","sizes":"S"}`:  "sizes",
		`{"colour":"red","sleeve":"x"}`: "sleeve",
		`{"colour":"red","note":"` + strings.Repeat("x", protocol.MaxAnswers) + `"}`: "64 KiB",
	} {
		rig.Refused(t, answer(protocol.Raw(answers)), protocol.ReasonBadAnswers, cause)
	}
	rig.Check(t, answer(protocol.Raw(shirt)))
	s.Completes(p)
	rig.Equal(t, answers(s), list{"question: " + shirt})
}
