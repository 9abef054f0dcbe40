// Package policy decides which of an agent's requests need the person.
//
// A request that cannot be understood is never allowed by a pattern or by
// approve-reads or approve-edits, and no policy or rule answers a question.
package policy

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/protocol"
)

// Kinds of rule.
const (
	KindExecute = "execute"
	KindEdit    = "edit"
	KindRead    = "read"
	KindFetch   = "fetch"
	KindTool    = "tool"
)

// Action is what a request would do, in the terms that rules use.
type Action struct {
	Kind    string
	Targets []string // the command, the paths or the URL
	Tool    string
}

// ActionOf reads a permission request.
func ActionOf(r protocol.PermissionRequest) Action {
	call := r.ToolCall
	a := Action{Kind: KindTool, Tool: call.Name}
	switch {
	case r.Command != "":
		a.Kind, a.Targets = KindExecute, []string{r.Command}
	case call.Kind == "execute":
		a.Kind = KindExecute
	case call.Kind == "fetch":
		if a.Kind = KindFetch; gjson.GetBytes(call.RawInput, "url").Str != "" {
			a.Targets = []string{gjson.GetBytes(call.RawInput, "url").Str}
		}
	case call.Kind == "read" || call.Kind == "search":
		a.Kind, a.Targets = KindRead, pathsOf(call)
	case call.Kind == "edit" || call.Kind == "delete" || call.Kind == "move":
		a.Kind, a.Targets = KindEdit, pathsOf(call)
	}
	return a
}

func pathsOf(call protocol.ToolCall) []string {
	var paths []string
	for _, location := range call.Locations {
		paths = append(paths, location.Path)
	}
	for _, path := range gjson.GetBytes(call.Content, `#(type=="diff")#.path`).Array() {
		paths = append(paths, path.Str)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Verdict is an effect, and whether a rule or the policy gave it.
type Verdict struct {
	Effect protocol.Effect
	By     string
}

// Decide judges an action in a working folder. A deny rule beats everything, then
// deny-all, then an ask rule, then an allow rule, then the other policies.
func Decide(p protocol.Policy, rules []protocol.Rule, a Action, cwd string) Verdict {
	switch {
	case touches(rules, protocol.EffectDeny, a, cwd):
		return Verdict{protocol.EffectDeny, protocol.ActorRule}
	case p == protocol.PolicyDenyAll:
		return Verdict{protocol.EffectDeny, protocol.ActorPolicy}
	case touches(rules, protocol.EffectAsk, a, cwd) || unreadable(rules, a):
		return Verdict{protocol.EffectAsk, protocol.ActorRule}
	case covers(rules, a, cwd):
		return Verdict{protocol.EffectAllow, protocol.ActorRule}
	case p == protocol.PolicyApproveAll,
		p == protocol.PolicyApproveEdits && a.Kind == KindEdit && ordinary(a, cwd),
		(p == protocol.PolicyApproveEdits || p == protocol.PolicyApproveReads) && a.Kind == KindRead && ordinary(a, cwd):
		return Verdict{protocol.EffectAllow, protocol.ActorPolicy}
	}
	return Verdict{protocol.EffectAsk, protocol.ActorPolicy}
}

// touches reports whether a rule with that effect matches any part of the action.
func touches(rules []protocol.Rule, effect protocol.Effect, a Action, cwd string) bool {
	return slices.ContainsFunc(rules, func(r protocol.Rule) bool {
		if r.Effect != effect {
			return false
		} else if r.Kind == KindTool {
			return a.Tool != "" && matchText(r, a.Tool)
		}
		return r.Kind == a.Kind && slices.ContainsFunc(a.Targets, func(target string) bool {
			switch r.Kind {
			case KindExecute:
				return slices.ContainsFunc(parseCommand(target).parts, func(part string) bool { return matchText(r, part) })
			case KindFetch:
				return touchesURL(r, target)
			}
			return touchesPath(r, target, cwd)
		})
	})
}

// unreadable reports an action that a restricting rule might match, if only we could tell.
func unreadable(rules []protocol.Rule, a Action) bool {
	return a.Kind != KindTool &&
		slices.ContainsFunc(rules, func(r protocol.Rule) bool { return r.Effect != protocol.EffectAllow && r.Kind == a.Kind }) &&
		(len(a.Targets) == 0 || slices.Contains(a.Targets, "") || (a.Kind == KindExecute && parseCommand(a.Targets[0]).broken))
}

// covers reports whether allow rules match all of the action.
func covers(rules []protocol.Rule, a Action, cwd string) bool {
	allowed := func(kind, target string) bool {
		return slices.ContainsFunc(rules, func(r protocol.Rule) bool {
			switch {
			case r.Effect != protocol.EffectAllow || r.Kind != kind:
				return false
			case kind == KindExecute:
				return r.Pattern == target || (matchText(r, target) && parseCommand(target).single)
			case kind == KindEdit || kind == KindRead:
				return coversPath(r, target, cwd)
			case kind == KindFetch:
				return coversURL(r, target)
			}
			return matchText(r, target)
		})
	}
	if a.Tool != "" && allowed(KindTool, a.Tool) {
		return true
	}
	return len(a.Targets) > 0 && !slices.ContainsFunc(a.Targets, func(target string) bool { return !allowed(a.Kind, target) })
}

// Always returns the rules that give this very action an effect from now on, or
// nil if the request says too little for that.
func Always(effect protocol.Effect, a Action, cwd string) []protocol.Rule {
	targets := a.Targets
	if a.Kind == KindTool && a.Tool != "" {
		targets = []string{a.Tool}
	}
	var rules []protocol.Rule
	for _, target := range targets {
		if a.Kind == KindEdit || a.Kind == KindRead {
			target = relative(resolve(target, cwd), cwd)
		}
		if target == "" {
			return nil
		}
		rules = append(rules, protocol.Rule{Effect: effect, Kind: a.Kind, Pattern: target, Exact: true})
	}
	return rules
}
