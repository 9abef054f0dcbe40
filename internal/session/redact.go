package session

import (
	"bytes"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/sandbox"
)

// redactor hides secrets in what an agent prints outside the protocol. It holds them longest first.
type redactor [][]byte

// minSecret keeps values such as "1" and "true" from being cut out of every line.
const minSecret = 6

// redactor gathers an agent's secrets from where its start does, so that the next daemon finds them too.
func (s *Session) redactor(profile catalog.Profile) (redactor, error) {
	stored, err := s.folder.Secrets()
	if err != nil {
		return nil, err
	}
	env := s.m.agentEnv(s.id, "", stored.Env)
	_ = profile.UsePassed(s.m.dir, env) // a start reports this, and it must not cost a running agent
	secrets := harness.SecretsOf(stored.McpServers)
	for _, env := range []map[string]string{env, profile.Env} {
		for name, value := range env {
			if !sandbox.Secret(name, value) || filepath.IsAbs(value) {
				continue
			}
			quoted := jsonrpc.AppendString(nil, value)
			secrets = append(append(secrets, string(quoted[1:len(quoted)-1])), strings.Split(value, "\n")...)
			if address, err := url.Parse(value); err == nil {
				password, _ := address.User.Password()
				secrets = append(secrets, password)
			}
		}
	}
	var r redactor
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= minSecret {
			r = append(r, []byte(secret))
		}
	}
	slices.SortFunc(r, func(a, b []byte) int { return len(b) - len(a) })
	return r, nil
}

func (r redactor) hide(text []byte) []byte {
	for _, secret := range r {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(harness.Hidden))
		}
	}
	return text
}

// settled returns how much of text no further output can make part of a secret.
func (r redactor) settled(text []byte) int {
	end := len(text)
	for moved := true; moved; {
		moved = false
		for _, secret := range r {
			for i := max(end-len(secret)+1, 0); i < end; i++ {
				if n := min(len(secret), len(text)-i); bytes.Equal(text[i:i+n], secret[:n]) {
					end, moved = i, true
				}
			}
		}
	}
	return end
}
