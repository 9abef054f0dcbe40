package protocol

// The methods that carry a TCP connection to a port on a session's loopback:
// its sandbox's, or else its machine's. The caller asks for every byte, so they
// work over a one-way link.
const (
	PortOpen  Method[PortOpenParams, PortOpened] = "_acpmux/port_open"
	PortRead  Method[PortRef, PortData]          = "_acpmux/port_read"
	PortWrite Method[PortWriteParams, Empty]     = "_acpmux/port_write"
	PortClose Method[PortRef, Empty]             = "_acpmux/port_close"
)

// CanForward is the capability of those methods.
const CanForward = "port-forward-v1"

// ReasonPort says that a port took no connection, or that the connection is over.
const ReasonPort Reason = "port.closed"

// MaxPortData is the most that one read returns.
const MaxPortData = 256 << 10

// PortOpenParams connects to a port.
type PortOpenParams struct {
	Ref
	Port int `json:"port"`
}

// PortOpened names the connection.
type PortOpened struct {
	Tunnel string `json:"tunnel"`
}

// PortRef is about one connection.
type PortRef struct {
	Ref
	Tunnel string `json:"tunnel"`
}

// PortData is the next bytes in one direction.
type PortData struct {
	Data []byte `json:"data,omitzero"`
	End  bool   `json:"end,omitzero"` // no more follow
}

// PortWriteParams sends bytes. Wait for the answer before sending more.
type PortWriteParams struct {
	PortRef
	PortData
}
