package config

import (
	"slices"

	"github.com/acpmux/acpmux/protocol"
)

// Cloud holds the person's choices for Cloud VMs.
type Cloud struct {
	AgentsStartWithoutAsking bool                 `json:"agentsStartWithoutAsking"`
	Login                    protocol.LoginChoice `json:"login"`
}

// CheckLogin refuses a choice of login that is neither known nor empty.
func CheckLogin(choice protocol.LoginChoice) error {
	if choice != "" && !slices.Contains(protocol.LoginChoices, choice) {
		return protocol.Errorf(protocol.ReasonBadParams, "%q is not a choice of login; use pass, machine or none", choice)
	}
	return nil
}
