package server

import (
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) offer(r *request, p protocol.OfferParams) (protocol.OfferResult, error) {
	id, err := r.target.Offer(p.Task)
	return protocol.OfferResult{OfferID: id}, err
}

// answerOffer does not prompt the child. That is a request of its own, with the rights and the proof that a prompt needs.
func (s *Server) answerOffer(r *request, p protocol.OfferRespondParams) (none protocol.Empty, err error) {
	var child *session.Session
	switch named := jsonrpc.String(p.ChildSessionID); {
	case p.Outcome == protocol.OfferAccepted && named != "":
		if child, err = r.find(named); err != nil {
			return none, err
		}
	case p.Outcome != protocol.OfferDismissed || p.ChildSessionID != nil:
		return none, protocol.Errorf(protocol.ReasonBadParams, `outcome must be "accepted", with the new chat as childSessionId, or "dismissed", with no childSessionId`)
	}
	return none, s.Sessions.AnswerOffer(r.target, p.OfferID, child)
}

func (s *Server) side(r *request, p protocol.SideParams) (none protocol.Empty, err error) {
	if p.Chat == "" {
		return none, protocol.Errorf(protocol.ReasonBadParams, "%s needs a chat: the session that this one is the side chat of", r.name)
	}
	chat, err := r.find(p.Chat)
	if err != nil {
		return none, err
	}
	return none, s.Sessions.Side(r.target, chat)
}

func (s *Server) heard(r *request, p protocol.HeardParams) (protocol.HeardResult, error) {
	before, err := r.target.Hear(r.caller.Session(), p.Seq)
	return protocol.HeardResult{Seq: before}, err
}
