package exit

import (
	"net"
	"net/netip"
	"testing"
)

// Nothing here is dialled.
func TestOpenAddresses(t *testing.T) {
	own := []net.Addr{&net.IPNet{IP: net.ParseIP("11.0.0.1")}}
	for to, want := range map[string]bool{
		"11.0.0.2:443": true, "11.0.0.2:80": true, "11.0.0.2:25": false,
		"11.0.0.1:443": false, "[::ffff:11.0.0.1]:443": false,
		"127.0.0.1:443": false, "[::1]:443": false, "0.0.0.0:80": false, "10.0.0.1:443": false, "169.254.0.1:80": false,
	} {
		if got := open(netip.MustParseAddrPort(to), own); got != want {
			t.Errorf("%s: open is %v", to, got)
		}
	}
}
