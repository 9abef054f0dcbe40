package protocol

// The methods by which the person lets others in, and sees what was allowed.
const (
	GetChallenge Method[ChallengeParams, Challenge] = "_acpmux/challenge"
	WebLink      Method[WebParams, Link]            = "_acpmux/web"
	Pair         Method[PairParams, Link]           = "_acpmux/pair"
	Devices      Method[Empty, DevicesResult]       = "_acpmux/devices"
	Revoke       Method[RevokeParams, Device]       = "_acpmux/revoke"
	Enrol        Method[EnrolParams, Empty]         = "_acpmux/enrol"
	Audit        Method[AuditParams, AuditResult]   = "_acpmux/audit"
	Trust        Method[TrustParams, TrustResult]   = "_acpmux/trust"
)

// ChallengeParams names the session that a proof will be about, if any.
type ChallengeParams struct {
	SessionID string `json:"sessionId,omitzero"`
}

// MaybeSession returns the name, which may be "".
func (p ChallengeParams) MaybeSession() string { return p.SessionID }

// Challenge is what a proof must cover to be good once, on one machine.
type Challenge struct {
	Machine string `json:"machine"`
	Nonce   string `json:"nonce"`
}

// Proof is the person's signature on a request, which carries it in _meta.acpmux.proof.
type Proof struct {
	Key       string `json:"key"` // the id of an approver key
	Nonce     string `json:"nonce"`
	Signature string `json:"signature"`
}

// WebParams asks for a link that opens the page on this machine.
type WebParams struct {
	// RotateToken first replaces the listener's token and signs out every page.
	RotateToken bool `json:"rotateToken,omitzero"`
}

// Link holds a ticket that works once.
type Link struct {
	URL       string `json:"url"`
	ExpiresAt int64  `json:"expiresAt"`
}

// Role is what a paired device may do, or says that a key is another daemon's.
type Role string

// The roles.
const (
	RoleReadOnly Role = "read-only"
	RoleOrdinary Role = "ordinary"
	RoleApprover Role = "approver"
	RoleDaemon   Role = "daemon"
)

// PairParams asks for a link that pairs one device.
type PairParams struct {
	Role Role   `json:"role,omitzero"` // default: ordinary
	Name string `json:"name,omitzero"`
}

// Redemption is the body of a POST to the listener's /pair or /app.
type Redemption struct {
	Ticket    string `json:"ticket"`
	Name      string `json:"name,omitzero"`
	PublicKey string `json:"publicKey,omitzero"` // an approver's
}

// Admission answers a Redemption. The credential is shown only this once.
type Admission struct {
	Credential string `json:"credential"`
	Device     Device `json:"device,omitzero"`
}

// Device is a paired device, or a key that another machine has enrolled.
type Device struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	PublicKey string `json:"publicKey,omitzero"` // an uncompressed P-256 point, in base64url
	Key       string `json:"key,omitzero"`       // the id of PublicKey
	Machine   string `json:"machine,omitzero"`   // that enrolled it
	CreatedAt int64  `json:"createdAt"`
	Revoked   bool   `json:"revoked,omitzero"` // here, whatever that machine says
}

// DevicesResult lists devices and keys.
type DevicesResult struct {
	Devices []Device `json:"devices"`
}

// RevokeParams names a device or key by its id or name.
type RevokeParams struct {
	Device string `json:"device"`
}

// EnrolParams holds all of a machine's approver keys. Those that it named before and now leaves out are dropped.
type EnrolParams struct {
	Machine string   `json:"machine"`
	Keys    []Device `json:"keys"`
	// VMBoundary is its word now. Without it, the sessions that its earlier word let out go back in the sandbox.
	VMBoundary bool `json:"vmBoundary,omitzero"`
}

// AuditParams pages through the audit log, from the newest entries back.
type AuditParams struct {
	Session   string      `json:"session,omitzero"` // its name or id, whether or not it still exists
	BeforeSeq uint64      `json:"beforeSeq,omitzero"`
	Limit     int         `json:"limit,omitzero"`
	Meta      Meta[Route] `json:"_meta,omitzero"`
}

// AuditResult is a page of entries, oldest first.
type AuditResult struct {
	Entries []AuditEntry `json:"entries"`
	HasMore bool         `json:"hasMore"`
}

// Outcomes of an AuditEntry, beside those of a Decision.
const (
	OutcomeDone    = "done"
	OutcomeRefused = "refused"
)

// AuditEntry is a decision on a request, an act that only the person may do, or a refusal.
type AuditEntry struct {
	Seq       uint64 `json:"seq,omitzero"`
	At        int64  `json:"at,omitzero"`
	Action    string `json:"action"` // "permission", or a method's name
	Outcome   string `json:"outcome"`
	By        Actor  `json:"by"`
	SessionID string `json:"sessionId,omitzero"`
	Name      string `json:"name,omitzero"`
	Detail    string `json:"detail,omitzero"`
}

// TrustLevel says whether a folder's own harness settings and hooks may load.
type TrustLevel string

// The levels. A folder has that of the nearest one at or above it that has any.
const (
	Trusted   TrustLevel = "trusted"
	Untrusted TrustLevel = "untrusted"
	Unknown   TrustLevel = "unknown" // the person has not said
)

// TrustParams reads a folder's level or, with Level, sets it.
type TrustParams struct {
	Cwd   string      `json:"cwd"`
	Level TrustLevel  `json:"level,omitzero"`
	Meta  Meta[Route] `json:"_meta,omitzero"`
}

// TrustResult holds a folder's level.
type TrustResult struct {
	Cwd   string     `json:"cwd"` // with links resolved
	Level TrustLevel `json:"level"`
}

// CanProof is the capability of a daemon that enrols keys and checks proofs.
const CanProof = "proof-v1"
