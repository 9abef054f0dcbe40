// Package protocol holds the names and types of acpmux's wire protocol.
//
// The daemon is an Agent Client Protocol (ACP) v1 agent with extra methods
// under "_acpmux/". Messages are JSON-RPC 2.0. Times are Unix milliseconds.
// Unknown fields are ignored, so either side may be the newer one.
package protocol

import "github.com/go-json-experiment/json/jsontext"

// Raw is JSON that passes through without being decoded.
type Raw = jsontext.Value

// Empty is the params or result of a method that has none.
type Empty struct{}

// Meta is an ACP "_meta" object, of which acpmux owns one key.
type Meta[T any] struct {
	Acpmux T `json:"acpmux,omitzero"`
}

// Limits that hold on every hop.
const (
	MaxMessage = 32 << 20 // bytes in one message from a client or an agent
	MaxDepth   = 512      // nesting of one message
	MaxAnswers = 64 << 10 // bytes in the answers to one question

	// MaxEnvelope is the room that the daemon may add around a message it relays.
	MaxEnvelope = 1 << 20
)

// Environment variables that acpmux reads or gives to agents.
const (
	EnvHome     = "ACPMUX_HOME"
	EnvSocket   = "ACPMUX_SOCKET"
	EnvSession  = "ACPMUX_SESSION_ID"
	EnvHostKind = "ACPMUX_HOST_KIND"
)

// How a WebSocket client says who it is, beside Authorization: Bearer, and how it wants its messages.
const (
	// Subprotocol is offered by a browser, together with its credential after BearerSubprotocol.
	Subprotocol       = "acpmux"
	BearerSubprotocol = "acpmux.bearer."
	PeerTokenHeader   = "X-Acpmux-Peer-Token"
	// With FramingHeader set to FramingLines, a frame from the daemon holds any number of whole lines.
	FramingHeader = "X-Acpmux-Framing"
	FramingLines  = "lines"
)
