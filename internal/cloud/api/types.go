// Package api holds the wire types of the Cloud API, and a client for it.
// It brings in none of the server's libraries, so acpmux itself may import it.
package api

// The values of Endpoint.VMKind.
const (
	KindOwner = "owner" // a personal VM, to its creator
	KindTeam  = "team"  // a team's VM, to any member
)

// State is where a VM is in its life.
type State string

// The states.
const (
	Creating State = "creating"
	Starting State = "starting"
	Running  State = "running"
	Stopping State = "stopping"
	Stopped  State = "stopped"
	Removing State = "removing"
	Lost     State = "lost" // its disk has gone from the back end
)

// The roles in a team.
const (
	RoleAdmin  = "admin"
	RoleMember = "member"
)

// Account is someone who can sign in.
type Account struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Admin  bool   `json:"admin" doc:"May manage accounts, and VMs that no account owns."`
	MaxVMs int    `json:"maxVMs" doc:"How many VMs it may have created at a time."`
}

// NewAccount asks for an account.
type NewAccount struct {
	Name   string `json:"name" pattern:"^[a-z0-9][a-z0-9._@-]*$" maxLength:"63"`
	Admin  bool   `json:"admin,omitempty"`
	MaxVMs *int   `json:"maxVMs,omitempty" minimum:"0"`
}

// Quota changes an account's quota.
type Quota struct {
	MaxVMs int `json:"maxVMs" minimum:"0"`
}

// Token is a way to sign in as an account.
type Token struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	CreatedAt int64  `json:"createdAt"`
	Secret    string `json:"secret,omitempty" doc:"Given once, when the token is made."`
}

// Named asks for a token or a team.
type Named struct {
	Name string `json:"name" pattern:"^[a-z0-9][a-z0-9._-]*$" maxLength:"63"`
}

// Team is a group of accounts that share VMs.
type Team struct {
	Name    string   `json:"name"`
	Members []Member `json:"members"`
}

// Member is an account's place in a team.
type Member struct {
	Account string `json:"account"`
	Role    string `json:"role"`
}

// Membership adds a member, or changes its role.
type Membership struct {
	Role string `json:"role" enum:"admin,member"`
}

// VM is a machine. Nothing in it says whether the caller owns it; only an Endpoint does.
type VM struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Team      string `json:"team,omitempty"`
	Creator   string `json:"creator,omitempty"`
	State     State  `json:"state" enum:"creating,starting,running,stopping,stopped,removing,lost"`
	Problem   string `json:"problem,omitempty" doc:"Why it is not in the state that was last asked for. It may quote the guest's console."`
	CreatedAt int64  `json:"createdAt"`
}

// NewVM asks for a VM.
type NewVM struct {
	Name string `json:"name" pattern:"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$" maxLength:"63" doc:"Also the guest's hostname."`
	Team string `json:"team,omitempty" doc:"Without one, the VM is personal."`
}

// Endpoint is a short-lived route to a VM's daemon.
type Endpoint struct {
	URL       string  `json:"url" doc:"A WebSocket, which takes the token as Authorization: Bearer."`
	Token     string  `json:"token"`
	ExpiresAt int64   `json:"expiresAt" doc:"Connect before this. The link then lasts for as long as access does."`
	VMKind    *string `json:"vmKind" doc:"owner for the creator of a personal VM, team for a member on a team's, null if no account owns it."`
}

// CallerOwnsVM reports whether the API attested that the VM is the caller's own.
func (e Endpoint) CallerOwnsVM() bool { return e.VMKind != nil && *e.VMKind == KindOwner }
