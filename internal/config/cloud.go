package config

// Cloud holds the person's choices for Cloud VMs.
type Cloud struct {
	AgentsStartWithoutAsking bool `json:"agentsStartWithoutAsking"`
}
