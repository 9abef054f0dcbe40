package session

// confinement is what the journal keeps of the sandbox that an agent runs in.
type confinement struct{}
