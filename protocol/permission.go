package protocol

import "slices"

// Policy says which of an agent's requests are answered without the person.
type Policy string

// The policies, narrowest first.
const (
	PolicyDenyAll      Policy = "deny-all"
	PolicyAsk          Policy = "ask"
	PolicyApproveReads Policy = "approve-reads"
	PolicyApproveEdits Policy = "approve-edits"
	PolicyApproveAll   Policy = "approve-all"
)

// Policies lists the policies, narrowest first.
var Policies = []Policy{PolicyDenyAll, PolicyAsk, PolicyApproveReads, PolicyApproveEdits, PolicyApproveAll}

// Valid reports whether p is one of Policies.
func (p Policy) Valid() bool { return slices.Contains(Policies, p) }

// Within reports whether p allows no more than limit. An unknown policy is within nothing.
func (p Policy) Within(limit Policy) bool {
	return p.Valid() && slices.Index(Policies, p) <= slices.Index(Policies, limit)
}

// Effect is what a rule or policy does with a request.
type Effect string

// The effects. Where several rules match, deny beats ask and ask beats allow.
const (
	EffectDeny  Effect = "deny"
	EffectAsk   Effect = "ask"
	EffectAllow Effect = "allow"
)

// Rule answers the requests that it matches.
type Rule struct {
	Effect Effect `json:"effect"`
	// Kind is "execute" (Pattern is a command), "edit" or "read" (a path),
	// "fetch" (a URL) or "tool" (a tool's name).
	Kind    string `json:"kind"`
	Pattern string `json:"pattern"`
	Exact   bool   `json:"exact,omitzero"` // Pattern has no wildcards
}

// Kinds of PermissionOption, as ACP names them.
const (
	AllowOnce    = "allow_once"
	AllowAlways  = "allow_always"
	RejectOnce   = "reject_once"
	RejectAlways = "reject_always"
)

// PermissionOption is one way to answer a request. Ids differ between agents,
// so choose by Kind.
type PermissionOption struct {
	OptionID string `json:"optionId"`
	Name     string `json:"name"`
	Kind     string `json:"kind"`
}

// Declines reports whether choosing the option grants nothing.
func (o PermissionOption) Declines() bool { return o.Kind == RejectOnce || o.Kind == RejectAlways }

// ToolCall is ACP v1's ToolCallUpdate: what an agent wants to do.
type ToolCall struct {
	ToolCallID string     `json:"toolCallId"`
	Title      string     `json:"title,omitzero"`
	Name       string     `json:"name,omitzero"`
	Kind       string     `json:"kind,omitzero"`
	Status     string     `json:"status,omitzero"`
	Content    Raw        `json:"content,omitzero"`
	Locations  []Location `json:"locations,omitzero"`
	RawInput   Raw        `json:"rawInput,omitzero"`
	Meta       Raw        `json:"_meta,omitzero"`
}

// Location is a file that a tool call touches.
type Location struct {
	Path string `json:"path"`
	Line *int   `json:"line,omitzero"`
}

// PermissionRequest is an approval, or a question if Question is set. A
// question's options are one allow_once, which takes answers, and one reject_once.
type PermissionRequest struct {
	ToolCall ToolCall           `json:"toolCall"`
	Command  string             `json:"command,omitzero"` // the shell command, if it is one
	Options  []PermissionOption `json:"options"`
	Question *Question          `json:"question,omitzero"`
}

// Option returns the first option of a kind.
func (r PermissionRequest) Option(kind string) (PermissionOption, bool) {
	for _, option := range r.Options {
		if option.Kind == kind {
			return option, true
		}
	}
	return PermissionOption{}, false
}

// Question is a form for the person. Its answers are an object keyed by Field.Key.
type Question struct {
	Message string  `json:"message"`
	Fields  []Field `json:"fields"`
}

// Types of Field, named after the JSON value that answers them.
const (
	FieldString  = "string"
	FieldArray   = "array" // of strings: several of Choices
	FieldNumber  = "number"
	FieldInteger = "integer"
	FieldBoolean = "boolean"
)

// Field is one part of a Question.
type Field struct {
	Key         string   `json:"key"`
	Type        string   `json:"type"`
	Title       string   `json:"title,omitzero"`
	Description string   `json:"description,omitzero"`
	Choices     []Choice `json:"choices,omitzero"`
	AllowOther  bool     `json:"allowOther,omitzero"` // text outside Choices is accepted
	Required    bool     `json:"required,omitzero"`
}

// Choice is a value that a Field offers.
type Choice struct {
	Value       string `json:"value"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
}

// Pending is a request that waits for the person.
type Pending struct {
	SessionID    string            `json:"sessionId,omitzero"` // set in lists that span sessions
	Name         string            `json:"name,omitzero"`
	PermissionID string            `json:"permissionId"`
	Request      PermissionRequest `json:"request"`
}

// Outcomes of a Decision.
const (
	OutcomeAllowed   = "allowed"
	OutcomeDenied    = "denied"
	OutcomeCancelled = "cancelled"
)

// Decision is how a request ended.
type Decision struct {
	PermissionID string `json:"permissionId"`
	Outcome      string `json:"outcome"`
	OptionID     string `json:"optionId,omitzero"`
	Answers      Raw    `json:"answers,omitzero"`
	By           Actor  `json:"by"`
	Note         string `json:"note,omitzero"` // such as "the agent exited"
}
