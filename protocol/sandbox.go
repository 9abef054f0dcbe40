package protocol

// Reasons for which a sandboxed agent does not start.
const (
	ReasonSandbox       Reason = "sandbox.unavailable"
	ReasonSandboxFolder Reason = "sandbox.bad_folder"
)

// The methods about a session's sandbox.
const (
	SandboxDoor  Method[Ref, DoorResult]          = "_acpmux/sandbox_door"
	SandboxHosts Method[HostsParams, HostsResult] = "_acpmux/sandbox_hosts"
)

// ToolNetwork is the tool's name in a request to reach a host from a sandbox.
// Its rawInput is {host, port}, and its allow_always option is for the whole project.
const ToolNetwork = "acpmux_network"

// DoorResult says where `acpmux forward` reaches a running sandbox.
type DoorResult struct {
	Socket string `json:"socket"`
}

// HostsParams reads the hosts that a session's sandbox may reach unasked.
type HostsParams struct {
	Ref
	Remove []string `json:"remove,omitzero"` // from those of its project
}

// HostsResult lists hosts by where they were allowed.
type HostsResult struct {
	Config  []string `json:"config"`
	Session []string `json:"session"`
	Project []string `json:"project"`
}
