// Package hostname reads and matches the hosts that a sandbox may reach, and tells
// public addresses from private ones.
package hostname

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Target is a host, in its one spelling, and a port.
type Target struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(t.Port)) }

// ParseTarget reads "host:port".
func ParseTarget(text string) (Target, error) {
	host, port, err := net.SplitHostPort(text)
	number, _ := strconv.ParseUint(port, 10, 32)
	if host = canonical(host); err != nil || host == "" || number == 0 || number > 65535 {
		return Target{}, fmt.Errorf("%.100q is not a host and a port", text)
	}
	return Target{host, int(number)}, nil
}

// TargetOf returns where an http or https URL leads.
func TargetOf(u *url.URL) (Target, error) {
	if u.Scheme != "http" && u.Scheme != "https" {
		return Target{}, fmt.Errorf("%.100q is not an http or https URL", u.Redacted())
	}
	return ParseTarget(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
}

// canonical returns "" for what is neither an address nor a plain ASCII name. A
// name that ends in a number is one too, since resolvers read those as addresses.
func canonical(host string) string {
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		return address.Unmap().String()
	}
	labels := strings.Split(strings.TrimSuffix(host, "."), ".")
	odd := func(label string) bool {
		return label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") != ""
	}
	if len(host) > 254 || slices.ContainsFunc(labels, odd) || strings.ContainsAny(labels[len(labels)-1][:1], "0123456789") {
		return ""
	}
	return strings.ToLower(strings.Join(labels, "."))
}

// Loopback reports whether a host names this machine's loopback outright.
func (t Target) Loopback() bool {
	return t.Host == "localhost" || t.Host == "127.0.0.1" || t.Host == "::1"
}

// Pattern is an entry of allowHosts: NAME, *.NAME or an address, with a port or for any.
type Pattern struct {
	Target
	Below bool // the names below Host, and not itself
}

// ParsePattern reads a Pattern.
func ParsePattern(text string) (Pattern, error) {
	rest, below := strings.CutPrefix(text, "*.")
	target, err := ParseTarget(rest)
	if err != nil {
		target = Target{Host: canonical(rest)}
	}
	if _, err := netip.ParseAddr(target.Host); target.Host == "" || (below && err == nil) {
		return Pattern{}, fmt.Errorf("%q is not a host; write it as example.com, *.example.com or example.com:8443", text)
	}
	return Pattern{target, below}, nil
}

// Allows reports whether any of the patterns matches a target. One that does not parse matches nothing.
func Allows(patterns []string, t Target) bool {
	return slices.ContainsFunc(patterns, func(text string) bool {
		p, err := ParsePattern(text)
		if err != nil || (p.Port != 0 && p.Port != t.Port) {
			return false
		} else if p.Below {
			return strings.HasSuffix(t.Host, "."+p.Host)
		}
		return p.Host == t.Host
	})
}

// Networks are ranges of addresses.
type Networks []netip.Prefix

// Contain reports whether an address is in any of them.
func (n Networks) Contain(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Addresses returns what a host stands for if it needs no resolving, and otherwise nil.
func (t Target) Addresses() []netip.Addr {
	if address, err := netip.ParseAddr(t.Host); err == nil {
		return []netip.Addr{address}
	} else if t.Host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}

// Public reports whether an address is on the internet at large.
func Public(address netip.Addr) bool {
	address = address.Unmap()
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(address) {
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	// Beside the private ranges: "this network", carrier NAT, protocol assignments, benchmarking, reserved, Teredo and 6to4.
	special := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "2001::/32", "2002::/16"}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		(address.Is4() || netip.MustParsePrefix("2000::/3").Contains(address)) &&
		!slices.ContainsFunc(special, func(text string) bool { return netip.MustParsePrefix(text).Contains(address) })
}

// PrivateRefusal says why a target that is not public is refused.
func PrivateRefusal(t Target, address netip.Addr) string {
	return fmt.Sprintf("%s leads to %s, a local or private address; the person can add that to sandbox.privateNetworks in config.json", t, address)
}
