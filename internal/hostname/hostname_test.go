package hostname

import (
	"net/netip"
	"testing"
)

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]string{
		"Example.TEST.:443": "example.test:443", "[::ffff:192.0.2.1]:80": "192.0.2.1:80", "[2001:db8::1]:80": "[2001:db8::1]:80",
		"example.test": "", "example.test:0": "", "example.test:65536": "", ":80": "", "a..test:80": "", "a b.test:80": "",
		"ex\u212Aample.test:80": "", "a\x1b[2J.test:80": "", "0x7f.1:80": "", "2130706433:80": "", "[fe80::1%eth0]:80": "",
	} {
		if got, err := ParseTarget(text); (err != nil) != (want == "") || (err == nil && got.String() != want) {
			t.Errorf("%q gave %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestAllows(t *testing.T) {
	patterns := []string{"One.test", "*.two.test", "three.test:8443", "*", "https://four.test"}
	for text, want := range map[string]bool{
		"one.test:22": true, "a.one.test:443": false, "none.test:443": false,
		"a.b.two.test:443": true, "two.test:443": false, "nottwo.test:443": false,
		"three.test:8443": true, "three.test:443": false, "four.test:443": false,
	} {
		if target, _ := ParseTarget(text); Allows(patterns, target) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

// Nothing is dialled here. The public examples are from the ranges kept for documentation.
func TestPublic(t *testing.T) {
	for want, addresses := range map[bool][]string{
		true: {"192.0.2.1", "2001:db8::1", "64:ff9b::c000:201"},
		false: {
			"127.0.0.2", "::1", "0.0.0.0", "0.1.2.3", "::", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.1.1", "fe80::1", "fd12::1",
			"::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::", "224.0.0.1", "255.255.255.255",
		},
	} {
		for _, address := range addresses {
			if Public(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}
