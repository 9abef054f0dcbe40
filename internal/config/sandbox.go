package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/acpmux/acpmux/internal/hostname"
	"github.com/acpmux/acpmux/protocol"
)

// Sandbox holds the person's choices for every sandbox.
type Sandbox struct {
	AllowHosts      []string          `json:"allowHosts"`
	PrivateNetworks []string          `json:"privateNetworks"` // that a host may lead to
	Read            []string          `json:"read"`            // more paths to show
	Write           []string          `json:"write"`
	Env             []string          `json:"env"`  // more variables to pass as they are
	Keys            map[string]string `json:"keys"` // variables to keep outside, each with the URL that gets it
}

// Private returns PrivateNetworks, parsed.
func (s Sandbox) Private() (networks hostname.Networks) {
	for _, text := range s.PrivateNetworks {
		network, _ := netip.ParsePrefix(text) // the zero one holds nothing
		networks = append(networks, network)
	}
	return networks
}

// CheckHosts refuses an entry of allowHosts that could never match.
func CheckHosts(hosts ...string) error {
	for _, host := range hosts {
		if _, err := hostname.ParsePattern(host); err != nil {
			return protocol.AsError(err, protocol.ReasonBadParams)
		}
	}
	return nil
}

func (s Sandbox) check() (jsontext.Pointer, error) {
	checkPath := func(path string) error {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			return errors.New("must start with / or ~/")
		}
		return nil
	}
	for _, list := range []struct {
		key   string
		items []string
		check func(string) error
	}{
		{"allowHosts", s.AllowHosts, func(host string) error { return CheckHosts(host) }},
		{"read", s.Read, checkPath},
		{"write", s.Write, checkPath},
		{"privateNetworks", s.PrivateNetworks, func(text string) error {
			if _, err := netip.ParsePrefix(text); err != nil {
				return errors.New("must be a range of addresses, such as 10.1.0.0/16")
			}
			return nil
		}},
	} {
		for i, item := range list.items {
			if err := list.check(item); err != nil {
				return jsontext.Pointer(fmt.Sprintf("/%s/%d", list.key, i)), err
			}
		}
	}
	for name, address := range s.Keys {
		u, err := url.Parse(address)
		if err == nil {
			_, err = hostname.TargetOf(u)
		}
		if err != nil {
			return jsontext.Pointer("/keys").AppendToken(name), errors.New("must be the http or https URL that is to get this variable's key")
		}
	}
	return "", nil
}
