package config

import (
	"fmt"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acpmux/acpmux/protocol"
)

// CheckPolicy refuses a policy that is neither known nor empty.
func CheckPolicy(p protocol.Policy) error {
	if p != "" && !p.Valid() {
		return protocol.Errorf(protocol.ReasonBadParams, "unknown policy %q; choose from %v", p, protocol.Policies)
	}
	return nil
}

// CheckRule refuses a rule that could never match, since a deny rule with a slip
// in it would otherwise protect nothing.
func CheckRule(r protocol.Rule) error {
	effects := []protocol.Effect{protocol.EffectAllow, protocol.EffectAsk, protocol.EffectDeny}
	kinds := []string{"execute", "edit", "read", "fetch", "tool"}
	var problem string
	switch {
	case !slices.Contains(effects, r.Effect):
		problem = fmt.Sprintf("effect %q is not one of %v", r.Effect, effects)
	case !slices.Contains(kinds, r.Kind):
		problem = fmt.Sprintf("kind %q is not one of %v", r.Kind, kinds)
	case r.Pattern == "":
		problem = `pattern is empty; "*" matches any command and "**" any path`
	case !r.Exact && (r.Kind == "edit" || r.Kind == "read") && !doublestar.ValidatePattern(r.Pattern):
		problem = fmt.Sprintf("pattern %q has an unclosed bracket", r.Pattern)
	default:
		return nil
	}
	return protocol.Errorf(protocol.ReasonBadParams, "the rule's %s", problem)
}
