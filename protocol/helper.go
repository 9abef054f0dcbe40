package protocol

// The methods by which agents work with agents.
const (
	OfferSession Method[OfferParams, OfferResult]  = "_acpmux/offer_session"
	OfferRespond Method[OfferRespondParams, Empty] = "_acpmux/offer_respond"
	Side         Method[SideParams, Empty]         = "_acpmux/side"
	Heard        Method[HeardParams, HeardResult]  = "_acpmux/heard"
)

// Kinds of DirMux events, each with the type of its Msg.
const (
	KindHelperRequest  = "helper_request"  // Pending, with the helper's id and name
	KindHelperDecision = "helper_decision" // HelperDecision
	KindOffered        = "offered"         // Offer
	KindOfferAnswered  = "offer_answered"  // OfferAnswer
	KindRelated        = "related"         // the session got a parent, or became a side chat
	KindHeard          = "heard"
)

// HelperDecision is how a helper's request ended, as the sessions above it record it.
type HelperDecision struct {
	SessionID string `json:"sessionId"`
	Decision
}

// Task is work that an agent proposes for a chat of its own.
type Task struct {
	Title   string `json:"title"`
	Prompt  string `json:"prompt"`
	Cwd     string `json:"cwd,omitzero"`     // default: the offering session's folder
	Harness string `json:"harness,omitzero"` // default: its harness
}

// Offer is a Task that waits for the person. Its Cwd and Harness are always set.
type Offer struct {
	OfferID string `json:"offerId"`
	Task
}

// OfferParams proposes a task in a chat. Nothing starts.
type OfferParams struct {
	Ref
	Task
}

// OfferResult names a new offer.
type OfferResult struct {
	OfferID string `json:"offerId"`
}

// Outcomes of an offer.
const (
	OfferAccepted  = "accepted"
	OfferDismissed = "dismissed"
)

// OfferAnswer is the person's answer to an offer.
type OfferAnswer struct {
	OfferID string `json:"offerId"`
	Outcome string `json:"outcome"`
	// ChildSessionID is a string if the offer is accepted, and otherwise absent. Null is neither.
	ChildSessionID Raw `json:"childSessionId,omitzero"`
}

// OfferRespondParams answers an offer, once. To accept one, a client makes a
// session, names it here, which links it to the chat, and then prompts it.
type OfferRespondParams struct {
	Ref
	OfferAnswer
}

// SideParams makes a session the side chat of Chat.
type SideParams struct {
	Ref
	Chat string `json:"chat"`
}

// HeardParams notes that the caller has heard of a session's turns up to the
// event Seq. Each calling session has a mark of its own, which only moves forward.
type HeardParams struct {
	Ref
	Seq uint64 `json:"seq,omitzero"`
}

// HeardResult holds the mark as it was before.
type HeardResult struct {
	Seq uint64 `json:"seq"`
}

// AgentLabel goes before a prompt that an agent sent, so that it does not read as
// the person's. Name is that of the agent's session, if it has one.
func AgentLabel(name string) string {
	if name == "" {
		return "[from an agent] "
	}
	return "[from an agent: " + name + "] "
}
