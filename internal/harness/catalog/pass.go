package catalog

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

const (
	codexLogin = ".codex/auth.json"
	codexKey   = "OPENAI_API_KEY"
	passedMark = "passed_by_acpmux" // in a login file that is not the machine's own
)

// Found is the login that a harness has on this machine.
type Found struct {
	// Service tells apart the services that take logins, so that a gateway's key goes to no other.
	Service string               `json:"service"`
	Works   bool                 `json:"-"` // by its files; no server is asked
	Key     protocol.PassedLogin `json:"key,omitzero"`
	// Rotating, in place of Key, is a login of which only access tokens may leave.
	Rotating *egress.Login `json:"rotating,omitzero"`
}

// Passable reports whether there is something to give another machine.
func (f Found) Passable() bool { return f.Key.Token != "" || f.Rotating != nil }

// Passes reports whether any login of this harness can be given to another machine.
func (p *Profile) Passes() bool { return p.state != nil && p.state.keys != nil }

// FindLogin looks where a sandbox would. A login that was passed to this machine does not count.
func (p *Profile) FindLogin(env map[string]string) (Found, error) {
	if !p.Passes() {
		return Found{}, nil
	}
	k := p.pack(env, config.Sandbox{})
	service := sha256.Sum256([]byte(p.state.dir + " " + strings.TrimSuffix(k.base, "/"))) // a URL can hold a secret
	found := Found{Service: fmt.Sprintf("%x", service), Works: k.keyless}
	file := gjson.ParseBytes(k.Files[codexLogin])
	for _, e := range k.Endpoints {
		stored := e.Placeholder != "" && (e.Placeholder == file.Get(codexKey).Str || e.Placeholder == file.Get("tokens.access_token").Str)
		if (stored && k.passed) || (e.Key == "" && (e.Login == nil || !e.Login.Usable())) {
			continue
		}
		found.Works = true
		named := slices.IndexFunc(p.state.keys, func(name string) bool { return k.Env[name] == e.Placeholder })
		switch {
		case stored && e.Login != nil:
			found.Key, found.Rotating = protocol.PassedLogin{}, e.Login
		case stored:
			found.Key = protocol.PassedLogin{Variable: codexKey, Token: e.Key}
		case named >= 0 && e.Key != "" && !found.Passable():
			found.Key = protocol.PassedLogin{Variable: p.state.keys[named], Token: e.Key}
		}
	}
	return found, k.err
}

// Lend returns what another machine may have of a rotating login, given its file.
func Lend(stored []byte) protocol.PassedLogin {
	tokens := gjson.GetBytes(stored, "tokens")
	return protocol.PassedLogin{Token: tokens.Get("access_token").Str, Account: tokens.Get("account_id").Str, Identity: unsigned(tokens.Get("id_token").Str)}
}

func (p *Profile) passedFile(dir home.Dir) string {
	return dir.Path("logins", strings.TrimPrefix(p.state.dir, ".")+".json")
}

// Install keeps a login from another machine for this one's agents. It replaces none of the machine's own.
func (p *Profile) Install(dir home.Dir, env map[string]string, login protocol.PassedLogin) error {
	codex := p.Passes() && p.state.dir == filepath.Dir(codexLogin)
	if !p.Passes() || login.Token == "" || strings.ContainsRune(login.Token, 0) || (!slices.Contains(p.state.keys, login.Variable) && (!codex || login.Variable != "")) {
		return protocol.Errorf(protocol.ReasonBadParams, "the harness %s takes no such login; sign in with `acpmux harness login`", p.Name)
	} else if own, err := p.FindLogin(env); err != nil {
		return err
	} else if own.Works {
		return protocol.Errorf(protocol.ReasonNotAllowed, "%s has a login of its own here, which is kept", p.Name)
	} else if !codex {
		return home.Save(p.passedFile(dir), login)
	}
	// Codex reads this file again when its token is refused, so a running one takes a renewal.
	file := harness.Object{codexKey: login.Token}
	if login.Variable == "" {
		file = codexTokens(login, "")
	}
	file[passedMark] = true
	return home.Write(filepath.Join(p.state.folder(p.environment(env)), filepath.Base(codexLogin)), jsonrpc.Marshal(file))
}

// UsePassed gives the profile the key that was installed for it, unless it has a login of its own.
func (p *Profile) UsePassed(dir home.Dir, env map[string]string) error {
	if !p.Passes() {
		return nil
	}
	var login protocol.PassedLogin
	if err := home.Load(p.passedFile(dir), &login); err != nil || !slices.Contains(p.state.keys, login.Variable) {
		return err
	}
	own, err := p.FindLogin(env)
	if err == nil && !own.Works {
		with := map[string]string{}
		maps.Copy(with, p.Env)
		with[login.Variable], p.Env = login.Token, with
	}
	return err
}
