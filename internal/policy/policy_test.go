package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

const allow, ask, deny = protocol.EffectAllow, protocol.EffectAsk, protocol.EffectDeny

// project makes a home with a working folder in it, and returns that by way of a link.
func project(t *testing.T) (cwd string) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.MkdirAll(filepath.Join(home, "real", "src"), 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{
		"work": "real", ".bashrc": "dotfiles/bashrc", "real/out": "../other/deep", "real/loop": "loop",
		"real/alias": "secret/key", "real/.envrc": "env.sh", "real/hook": ".git/hooks/pre-commit",
	} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(home, "work")
}

// rules reads lines of "EFFECT KIND PATTERN".
func rules(text string) (all []protocol.Rule) {
	for line := range strings.Lines(text) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		all = append(all, protocol.Rule{Effect: protocol.Effect(words[0]), Kind: words[1], Pattern: words[2]})
	}
	return all
}

// action reads "KIND TARGET", with a comma between paths.
func action(text string) Action {
	kind, target, named := strings.Cut(text, " ")
	switch {
	case !named:
		return Action{Kind: kind}
	case kind == KindTool:
		return Action{Kind: kind, Tool: target}
	case kind == KindExecute:
		return Action{Kind: kind, Targets: []string{target}}
	}
	return Action{Kind: kind, Targets: strings.Split(os.ExpandEnv(target), ",")}
}

func TestDecide(t *testing.T) {
	cwd := project(t)
	type outcomes = map[protocol.Effect][]string
	for _, test := range []struct {
		policy protocol.Policy
		rules  string
		want   outcomes
	}{
		{"deny-all", "allow read **", outcomes{deny: {"read a"}}},
		{"Approve-All", "", outcomes{ask: {"read a"}}},
		{"approve-reads", "", outcomes{
			allow: {"read a", "read .", "read $HOME/real/a", "read $HOME/work/src/../a"},
			ask:   {"edit a", "execute ls", "read", "read ../a", "read a,/etc/passwd", "read out/a", "read out/../a", "read ~", "read ~/a", "read ~root/a", "read loop", "read $HOME/real2/a"},
		}},
		{"approve-edits", "", outcomes{
			allow: {"edit new/file", "read a", "edit .github/a"},
			ask:   {"edit src", "edit .git/config", "edit sub/.Claude/settings.json", "edit hook", "edit .envrc", "edit a,", "fetch https://a.test/", "tool t"},
		}},
		{"ask", "allow execute git *", outcomes{
			allow: {"execute git", "execute git commit -m 'a; b'", `execute git log "--format=%h"`},
			ask: {"execute gitk", "execute git a && b", "execute git a; b", "execute git a\nb", "execute git a | b", "execute git a &", "execute git $(b)",
				"execute git \"`b`\"", "execute git a > f", "execute git <(b)", "execute git $X", "execute git 'a", "execute X=1 git a", "execute"},
		}},
		{"approve-all", "deny execute git push *\nask execute make *\nallow execute *", outcomes{
			deny: {"execute git push", "execute a && git  push o", `execute /usr/bin/g\it 'push'`, "execute echo $(git push)", "execute X=1 sudo -u a git push",
				`execute bash -lc "sh -c 'git push'"`, "execute eval git push", "execute make; git push"},
			ask: {"execute make", "execute", "execute a (", "execute sh -c 'git push\n('", "execute " + strings.Repeat("sh $(", 50) + strings.Repeat(")", 50),
				"execute " + strings.Repeat("(", 4<<20)},
			allow: {"execute git pull", "execute echo git push", "execute bash -c 'ls | wc'"},
		}},
		{"ask", "allow edit **\nallow edit .mcp.json", outcomes{
			allow: {"edit a/b", "edit .mcp.json"},
			ask:   {"edit /etc/a", "edit ../a", "edit out/a", "edit a,out/a", "edit hook", "edit .envrc", "edit loop", "read a"},
		}},
		{"ask", "allow read ~/other/*\nallow read ../docs/**", outcomes{allow: {"read out", "read $HOME/docs/a/b"}, ask: {"read out/a", "read $HOME/other"}}},
		{"approve-all", "deny edit secret\ndeny edit **/.env\ndeny edit ~/.bashrc\ndeny edit ../sibling/**\ndeny edit .envrc\nallow edit **", outcomes{
			deny: {"edit secret/key", "edit alias", "edit a,./src/../secret", "edit .env", "edit /far/.env", "edit $HOME/.bashrc", "edit $HOME/dotfiles/bashrc",
				"edit $HOME/sibling/a", "edit env.sh"},
			ask:   {"edit", "edit "},
			allow: {"edit secrets", "read secret/key"},
		}},
		{"approve-all", "deny read ~/.*", outcomes{deny: {"read ~/.bashrc", "read ~/.ssh/key"}, allow: {"read ~/notes"}}},
		{"ask", "allow fetch https://*.good.test/*", outcomes{
			allow: {"fetch https://docs.good.test/a?b=@c"},
			ask:   {"fetch https://bad.test/.good.test/", "fetch https://bad.test?.good.test/", "fetch https://bad.test#.good.test/", `fetch https://bad.test\.good.test/`},
		}},
		{"ask", "allow fetch http://localhost:*", outcomes{allow: {"fetch http://localhost:80/a"}, ask: {"fetch http://localhost:80@bad.test/"}}},
		{"approve-all", "deny fetch https://bad.test/*", outcomes{
			deny:  {"fetch https://bad.test/a", "fetch https://bad.test", "fetch HTTPS://me@BAD.test.:443/a"},
			allow: {"fetch https://good.test/"},
		}},
		{"ask", "allow tool mcp__a__*\ndeny tool *delete", outcomes{allow: {"tool mcp__a__get"}, deny: {"tool mcp__a__delete"}, ask: {"tool mcp__b__get", "tool"}}},
	} {
		for want, actions := range test.want {
			for _, text := range actions {
				if got := Decide(test.policy, rules(test.rules), action(text), cwd).Effect; got != want {
					t.Errorf("%s with rules %q: %.60q gives %s, want %s", test.policy, test.rules, text, got, want)
				}
			}
		}
	}
}

func TestAlwaysCoversOnlyThatAction(t *testing.T) {
	cwd := project(t)
	for chosen, other := range map[string]string{
		"execute rm *.o && make": "execute rm a.o && make", "edit [ab]*": "edit a", "edit .envrc": "edit .mcp.json", "edit src": "edit src/a",
		"read out/*": "read out/a", "fetch https://a.test/*": "fetch https://a.test/b", "tool t*": "tool t2",
	} {
		always := Always(allow, action(chosen), cwd)
		if same, next := Decide("ask", always, action(chosen), cwd), Decide("ask", always, action(other), cwd); same.Effect != allow || next.Effect != ask {
			t.Errorf("always %q gives %s for it, and %s for %q", chosen, same.Effect, next.Effect, other)
		}
	}
	for _, vague := range []string{"execute", "tool", "edit a,loop"} {
		if always := Always(allow, action(vague), cwd); always != nil {
			t.Errorf("%q gives rules %v", vague, always)
		}
	}

	// The file is then swapped for a link.
	always := Always(allow, action("edit ~/notes"), cwd)
	if err := os.Symlink(".profile", filepath.Join(cwd, "..", "notes")); err != nil || Decide("ask", always, action("edit ~/notes"), cwd).Effect != ask {
		t.Errorf("the rule followed a new link (%v)", err)
	}
}

func TestActionOf(t *testing.T) {
	for request, want := range map[string]string{
		`{"command":"rm a","toolCall":{"kind":"read","locations":[{"path":"a"}]}}`:                                    "execute rm a",
		`{"toolCall":{"kind":"execute","title":"ls"}}`:                                                                "execute ",
		`{"toolCall":{"kind":"move","locations":[{"path":"b"}],"content":[{"type":"diff","path":"a"},{"path":"c"}]}}`: "edit a,b",
		`{"toolCall":{"kind":"fetch","rawInput":{"url":"https://a.test"}}}`:                                           "fetch https://a.test",
		`{"toolCall":{"kind":"Read","locations":[{"path":"a"}]}}`:                                                     "tool ",
	} {
		var r protocol.PermissionRequest
		err := jsonrpc.Unmarshal([]byte(request), &r)
		if a := ActionOf(r); err != nil || a.Kind+" "+strings.Join(a.Targets, ",") != want {
			t.Errorf("%s: got %+v, %v", request, a, err)
		}
	}
}

func TestCheckAnswers(t *testing.T) {
	choices := []protocol.Choice{{Value: "S"}, {Value: "L"}}
	question := &protocol.Question{Fields: []protocol.Field{
		{Key: "one", Type: protocol.FieldString, Choices: choices, Required: true},
		{Key: "many", Type: protocol.FieldArray, Choices: choices},
		{Key: "free", Type: protocol.FieldArray, Choices: choices, AllowOther: true},
		{Key: "count", Type: protocol.FieldInteger},
		{Key: "sure", Type: protocol.FieldBoolean},
	}}
	for answers, want := range map[string]string{
		`{"one":"S","many":["S","L"],"free":["M"],"count":2,"sure":false}`: "",
		`{"one":"L","free":"anything"}`:                                    "",
		`null`:                                                             "JSON object",
		`{}`:                                                               `"one" needs`,
		`{"one":null}`:                                                     "one of",
		`{"one":"S","one":"L"}`:                                            "duplicate",
		`{"one":"S","One":"L"}`:                                            `no field "One"`,
		`{"one":"S","many":"S"}`:                                           "an array",
		`{"one":"S","many":["M"]}`:                                         "an array",
		`{"one":"S","count":1.5}`:                                          "whole",
		`{"one":"S","sure":"true"}`:                                        "true or false",
		`{"one":"S","free":"` + strings.Repeat("x", protocol.MaxAnswers) + `"}`: "64 KiB",
	} {
		if err := CheckAnswers(question, protocol.Raw(answers)); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60s: got %v, want %q", answers, err, want)
		}
	}
}
