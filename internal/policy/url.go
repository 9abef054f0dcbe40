package policy

import (
	"net/url"
	"strings"

	"github.com/acpmux/acpmux/protocol"
)

// touchesURL is the generous match, for rules that restrict: also without a
// user, a port or capitals in the host.
func touchesURL(r protocol.Rule, target string) bool {
	u, err := url.Parse(target)
	return matchText(r, target) ||
		(err == nil && matchText(r, u.Scheme+"://"+strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")+u.RequestURI()))
}

// coversURL is the strict match, for rules that allow: what the pattern says of
// the host cannot be met by a path, a query or a user's name.
func coversURL(r protocol.Rule, target string) bool {
	host := r
	host.Pattern = origin(r.Pattern)
	return r.Pattern == target || (matchText(r, target) && matchText(host, origin(target)) && !strings.Contains(origin(target), "@"))
}

// origin cuts a URL, or a pattern for one, after its host.
func origin(text string) string {
	start := 0
	if i := strings.Index(text, "://"); i >= 0 && !strings.ContainsAny(text[:i], hostEnd) {
		start = i + len("://")
	}
	if i := strings.IndexAny(text[start:], hostEnd); i >= 0 {
		return text[:start+i]
	}
	return text
}

const hostEnd = `/?#\`
