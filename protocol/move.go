package protocol

// The methods that move a chat. A client calls Move, and its daemon calls the
// others on the chat's source and on its target.
const (
	Move             Method[MoveParams, MoveResult]       = "_acpmux/move"
	TransferDescribe Method[Ref, Leaving]                 = "_acpmux/transfer_describe"
	TransferPack     Method[PackParams, Parcel]           = "_acpmux/transfer_pack"
	TransferRead     Method[ReadParcelParams, ParcelPart] = "_acpmux/transfer_read"
	TransferSettle   Method[SettleParams, Empty]          = "_acpmux/transfer_settle"
	TransferReceive  Method[ReceiveParams, Landing]       = "_acpmux/agent_transfer_receive"
	TransferFinish   Method[FinishParams, MoveResult]     = "_acpmux/agent_transfer_finish"
)

// NotifyMoving tells the caller of Move how far it has come. Its params are a Text.
const NotifyMoving = "_acpmux/move_progress"

// CanTransfer is the capability of a daemon that sends and receives chats.
const CanTransfer = "agent-transfer-v1"

// Here stands for this machine as the target of a move.
const Here = "local"

// Reasons of errors about moves.
const (
	ReasonMoved       Reason = "session.moved"
	ReasonMoving      Reason = "session.moving"
	ReasonMoveRefused Reason = "transfer.refused" // by the state of a folder or a chat
	ReasonBadTransfer Reason = "transfer.invalid"
)

// MoveParams moves a chat to another machine.
type MoveParams struct {
	Name      string `json:"name"` // the session, as NAME or HOST/NAME
	To        string `json:"to"`   // a host, or "local"
	Cwd       string `json:"cwd,omitzero"`
	Interrupt bool   `json:"interrupt,omitzero"` // cancel a running turn
	AutoRun   bool   `json:"autoRun,omitzero"`   // put auto-run files from a host in place
	Start     Start  `json:"start,omitzero"`     // only its name, policy, sandbox and env count
}

// MoveResult is a chat that has arrived.
type MoveResult struct {
	Session *Summary `json:"session"` // null if a transfer was given up in time
	Notes   []string `json:"notes,omitzero"`
}

// Leaving describes a chat to the machine that may receive it.
type Leaving struct {
	ChatID  string `json:"chatId"` // stays the same from machine to machine
	Name    string `json:"name"`
	Harness string `json:"harness"`
	Folder  string `json:"folder"` // its repository's top or else its working folder, from ~ if it is below that
	Git     bool   `json:"git"`
	// MovedBy is the transfer that has taken it away already, and MovedTo says where.
	MovedBy string `json:"movedBy,omitzero"`
	MovedTo string `json:"movedTo,omitzero"`
}

// Transfer names one attempt to move a chat.
type Transfer struct {
	TransferID string `json:"transferId"`
}

// PackParams ends a chat's agent and packs the chat. It still takes prompts, and one spoils the parcel.
type PackParams struct {
	Ref
	Transfer
	Have      []string `json:"have,omitzero"` // commits that the target has
	Interrupt bool     `json:"interrupt,omitzero"`
}

// Parcel describes a packed chat.
type Parcel struct {
	Size   int64    `json:"size"`
	SHA256 string   `json:"sha256"`
	Notes  []string `json:"notes,omitzero"`
}

// ReadParcelParams asks for the next MiB of a parcel.
type ReadParcelParams struct {
	Ref
	Transfer
	Offset int64 `json:"offset"`
}

// ParcelPart is a part of a parcel.
type ParcelPart struct {
	Data string `json:"data,omitzero"` // base64
}

// The states of a move at its source.
const (
	MoveHeld = "held" // it takes no prompts until it is moved or kept
	MoveDone = "moved"
	MoveKept = "kept"
)

// SettleParams tells the source how its move stands.
type SettleParams struct {
	Ref
	Transfer
	State string `json:"state"`
	To    string `json:"to,omitzero"` // where the chat goes, in words for the person
}

// ReceiveParams opens a transfer, with Chat, or else adds a part to its parcel.
type ReceiveParams struct {
	Gated
	Transfer
	Chat *Leaving `json:"chat,omitzero"`
	Cwd  string   `json:"cwd,omitzero"`
	// Own says that the chat is on the caller's machine, so its folder's path, links and auto-run files are the person's.
	Own    bool  `json:"own,omitzero"`
	Offset int64 `json:"offset,omitzero"`
	ParcelPart
}

// Landing answers the opening of a transfer.
type Landing struct {
	Folder string   `json:"folder,omitzero"`
	Have   []string `json:"have,omitzero"`
}

// FinishParams makes a session of a parcel. With Abort it only makes sure that
// this can no longer happen. Either way, a session that was made is returned.
type FinishParams struct {
	Gated
	Transfer
	Abort   bool   `json:"abort,omitzero"`
	SHA256  string `json:"sha256,omitzero"`
	AutoRun bool   `json:"autoRun,omitzero"`
	Policy  Policy `json:"policy,omitzero"`
	Sandbox bool   `json:"sandbox,omitzero"`
}
