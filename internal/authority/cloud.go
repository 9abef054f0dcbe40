package authority

// VMFacts is how an account stands to a VM, by the Cloud's records.
type VMFacts struct {
	Team        bool // the VM is a team's
	HasCreator  bool // the account that made it still exists
	Creator     bool
	Member      bool // of its team
	TeamAdmin   bool
	ServerAdmin bool
}

// VMAccess is what an account may do with a VM.
type VMAccess struct {
	Use    bool   // see, start and attach
	Manage bool   // stop and remove
	Kind   string // its vmKind; "" is null
}

// ToVM decides what an account may do with a VM, and what the Cloud attests of it.
func ToVM(f VMFacts) VMAccess {
	switch {
	case f.Team && f.Member:
		return VMAccess{Use: true, Manage: f.Creator || f.TeamAdmin, Kind: "team"}
	case !f.Team && f.HasCreator && f.Creator:
		return VMAccess{Use: true, Manage: true, Kind: "owner"}
	case !f.Team && !f.HasCreator && f.ServerAdmin:
		return VMAccess{Use: true, Manage: true}
	}
	return VMAccess{}
}
