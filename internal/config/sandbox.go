package config

// Sandbox holds the person's choices for every sandbox.
type Sandbox struct {
	AllowHosts []string `json:"allowHosts"`
}
