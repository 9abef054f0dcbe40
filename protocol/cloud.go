package protocol

// The methods about Cloud VMs, and about the starts that agents ask for.
const (
	CloudLogin   Method[CloudLoginParams, CloudAccount] = "_acpmux/cloud_login"
	CloudList    Method[Empty, CloudVMs]                = "_acpmux/cloud_list"
	CloudCreate  Method[CloudCreateParams, CloudVM]     = "_acpmux/cloud_create"
	CloudStart   Method[CloudRef, CloudVM]              = "_acpmux/cloud_start"
	CloudConnect Method[CloudRef, CloudVM]              = "_acpmux/cloud_connect"
	CloudStop    Method[CloudRef, CloudVM]              = "_acpmux/cloud_stop"
	CloudRemove  Method[CloudRef, CloudVM]              = "_acpmux/cloud_remove"
	Asks         Method[Empty, AsksResult]              = "_acpmux/asks"
	AnswerAsk    Method[AskAnswer, Ask]                 = "_acpmux/ask_answer"
)

// NotifyNotice tells a client why its request takes a while. Its params are a Notice.
const NotifyNotice = "_acpmux/notice"

// Notice is a line for whoever waits, with the ask that the request has raised, if any.
type Notice struct {
	Text string `json:"text"`
	Ask  *Ask   `json:"ask,omitzero"`
}

// Reasons of errors about the Cloud.
const (
	ReasonCloud      Reason = "cloud.failed"
	ReasonCloudLogin Reason = "cloud.login_required"
	ReasonNoAsk      Reason = "ask.not_found"
	ReasonNotNow     Reason = "ask.declined"
)

// CloudLoginParams signs this machine in to a Cloud API.
type CloudLoginParams struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// CloudAccount is who is signed in.
type CloudAccount struct {
	URL  string `json:"url"`
	Name string `json:"name"`
}

// CloudRef names a VM by its name or id.
type CloudRef struct {
	VM string `json:"vm"`
}

// CloudCreateParams makes a VM, starts it and connects to it.
type CloudCreateParams struct {
	Name string `json:"name"`
	Team string `json:"team,omitzero"` // whose it is; by default the account's own
}

// CloudVM is a VM, with the state of this machine's link to it.
type CloudVM struct {
	ID    string    `json:"id"`
	Name  string    `json:"name"`
	Team  string    `json:"team,omitzero"`
	State string    `json:"state"`
	Link  *PeerInfo `json:"link,omitzero"`
}

// CloudVMs lists the VMs that the account may use.
type CloudVMs struct {
	VMs []CloudVM `json:"vms"`
}

// Ask is an agent's wish to start a Cloud VM, or a chat on a VM boundary.
type Ask struct {
	ID        string `json:"id"`
	CreatedAt int64  `json:"createdAt"`
	By        Actor  `json:"by"`
	Method    string `json:"method"` // that is carried out on Start
	Host      string `json:"host"`
	Params    Raw    `json:"params"` // all that is sent
	Text      string `json:"text"`   // what that does, for the person
}

// AsksResult lists the open asks, oldest first.
type AsksResult struct {
	Asks []Ask `json:"asks"`
}

// The answers to an ask.
const (
	SelectStart  = "start"
	SelectNotNow = "not-now"
)

// AskAnswer answers an ask, once. After Start the daemon goes on to carry it out.
type AskAnswer struct {
	ID        string `json:"id"`
	Selection string `json:"selection"`
	Origin    string `json:"origin,omitzero"` // "cli" or "mcp"
	Caller    string `json:"caller,omitzero"` // the session that the sender runs under
}
