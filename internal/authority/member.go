package authority

// Account returns the team member that a Cloud gateway let in, or "".
func (c Caller) Account() string { return c.account }

// Holds reports whether a session is not out of a member's hands. Other callers hold them all.
func (c Caller) Holds(s *Standing) bool { return c.account == "" || c.account == s.Account }

// Scope sets a name that a member chose apart from those of other members.
func (c Caller) Scope(name string) string {
	if c.account == "" || name == "" {
		return name
	}
	return c.account + "/" + name
}

// memberMay keeps a member from changing another's session, or the machine that they share.
func (c Caller) memberMay(a Act) bool {
	if a.Target != nil {
		return c.Holds(a.Target)
	}
	return c.account == "" || a.Own || a.Right == Start || a.Right == Decline
}

// For adds what is known of the machine from outside: a member is let only into a team's VM.
func (m Machine) For(c Caller) Machine {
	if c.account != "" {
		m.Cloud, m.Personal = true, false
	}
	return m
}
