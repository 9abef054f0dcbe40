package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/hostname"
	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// prepareNetwork describes the sandbox to the egress proxy, and the proxy to the sandbox.
func (b *builder) prepareNetwork(env map[string]string) error {
	spec := egress.Spec{
		Socket: b.start.Proxy, Ask: b.askSocket(), Endpoints: b.Kit.Endpoints,
		Upstream: egress.Upstream{URL: cmp.Or(either(b.Env, "HTTPS_PROXY"), either(b.Env, "HTTP_PROXY")), Except: either(b.Env, "NO_PROXY")},
	}
	for _, name := range trustVariables {
		// A file that the agent can write must not decide who is sent the key.
		if real, links, err := resolve(b.Env[name]); err == nil && !b.agentChose(real, links) && !slices.Contains(spec.Roots, real) {
			spec.Roots = append(spec.Roots, real)
		}
	}
	identity, authority, err := egress.NewIdentity(spec.Endpoints)
	if err != nil {
		return err
	}
	if spec.Identity = identity; authority != nil || spec.Roots != nil {
		if err := b.trust(env, authority, spec.Roots); err != nil {
			return err
		}
	}
	env["NODE_USE_ENV_PROXY"] = "1"
	if ownLoopback {
		env["NO_PROXY"], env["no_proxy"] = "localhost,127.0.0.1,::1", "localhost,127.0.0.1,::1"
		b.start.Bridges = bridges(spec.Endpoints, slices.Concat(b.Hosts, b.Config.AllowHosts))
	}
	return os.WriteFile(b.egressFile(), jsonrpc.Marshal(spec), 0o600)
}

// trustVariables each name a file of certificate authorities for some programs.
var trustVariables = []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"}

// trust has the sandbox's programs trust the proxy's authority and the person's own, beside the system's.
func (b *builder) trust(env map[string]string, authority []byte, files []string) error {
	extra := authority
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("read the session's certificate authorities: %w", err)
		}
		extra = append(append(extra, data...), '\n')
	}
	var system []byte
	for _, file := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if system == nil {
			system, _ = os.ReadFile(file)
		}
	}
	for _, name := range trustVariables {
		env[name] = b.inner.Path("ca.pem")
	}
	env["NODE_EXTRA_CA_CERTS"] = b.inner.Path("ca-extra.pem") // Node has the usual ones already
	return cmp.Or(os.WriteFile(b.inner.Path("ca.pem"), slices.Concat(extra, system), 0o600), os.WriteFile(b.inner.Path("ca-extra.pem"), extra, 0o600))
}

// bridges returns the ports of the machine's loopback that the person named.
// Programs do not send those to a proxy, so they must appear on the sandbox's own.
func bridges(endpoints []egress.Endpoint, hosts []string) (found []string) {
	taken := map[int]bool{0: true}
	add := func(t hostname.Target) {
		if t.Loopback() && !taken[t.Port] {
			found, taken[t.Port] = append(found, t.String()), true
		}
	}
	for _, e := range endpoints {
		_, t, _ := e.Parse() // NewIdentity has checked it
		add(t)
	}
	for _, host := range hosts {
		p, _ := hostname.ParsePattern(host)
		add(p.Target)
	}
	return found
}
