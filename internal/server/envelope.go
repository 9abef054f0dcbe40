package server

import (
	"strconv"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// envelope is what any request's params may say, whatever the method.
type envelope struct {
	meta     protocol.Raw // _meta.acpmux
	proof    protocol.Raw
	claims   authority.Claims
	peer     *string
	hops     int
	boundary bool // exactly vmBoundary: true
}

func (e *envelope) read(params protocol.Raw) error {
	err := jsonrpc.Members(params, func(key, value []byte) {
		switch string(key) {
		case "_meta":
			_ = jsonrpc.Members(value, func(key, value []byte) { // any other value holds nothing of ours
				if string(key) == "acpmux" {
					e.meta = value
				}
			})
		default:
			e.claim(key, value)
		}
	})
	if err != nil {
		return protocol.Errorf(protocol.ReasonBadParams, "params must be a JSON object")
	} else if e.meta.Kind() != '{' {
		return nil
	}
	return jsonrpc.Members(e.meta, func(key, value []byte) {
		switch string(key) {
		case "proof":
			e.proof = protocol.Raw(value).Clone()
		case "vmBoundary":
			e.boundary = string(value) == "true"
		case "peer":
			if e.peer = new(jsonrpc.String(value)); string(value) == `""` || string(value) == "null" {
				e.peer = nil
			}
		case "hops":
			hops, _ := strconv.ParseUint(string(value), 10, 8)
			e.hops = int(hops)
		default:
			e.claim(key, value)
		}
	})
}

// claim notes what a request says of itself, in its params or in their _meta.acpmux.
func (e *envelope) claim(key, value []byte) {
	var claim **string
	switch string(key) {
	case "origin":
		claim = &e.claims.Origin
	case "via":
		claim = &e.claims.Via
	case "caller":
		claim = &e.claims.Caller
	default:
		return
	}
	said := jsonrpc.String(value)
	if said == "" || (*claim != nil && **claim != said) {
		said = authority.Odd
	}
	*claim = &said
}
