package hostsetup

import (
	"context"
	"fmt"
	"slices"

	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/loginenv"
	"github.com/acpmux/acpmux/internal/sandbox"
)

func checked(name, detail string, err error) Check {
	if err != nil {
		return Check{name, false, err.Error()}
	}
	return Check{name, true, detail}
}

// examine looks for what agents need, in the environment that a start over a link gets.
func (i installer) examine(ctx context.Context) []Check {
	env, err := loginenv.Read(ctx)
	if err != nil {
		return []Check{checked("login shell", "", err)}
	}
	launcher, err := sandbox.Check(ctx, i.path, env["PATH"])
	checks := []Check{checked("sandbox", launcher, err)}
	cfg, err := config.Load(i.dir.Config())
	if err != nil {
		return append(checks, checked("config", "", err))
	}
	for _, name := range catalog.Names(cfg) {
		var path string
		profile, err := catalog.Lookup(cfg, name)
		if err == nil {
			path, err = profile.Find(env)
		}
		if path != "" || err != nil { // the built-in shell has neither
			checks = append(checks, checked(name, path, err))
		}
		if path != "" && profile.Login != "" {
			checks = append(checks, i.login(profile, env, cfg))
		}
	}
	return checks
}

// login only looks for one that a sandbox could use. It asks no server whether that is still good.
func (i installer) login(profile *catalog.Profile, env map[string]string, cfg *config.Config) Check {
	kit, _, err := profile.Kit(env, cfg.Sandbox)
	if err == nil && !slices.ContainsFunc(kit.Endpoints, func(e egress.Endpoint) bool { return e.Key != "" || e.Login != nil }) {
		err = fmt.Errorf("no login or API key was found; run `acpmux harness login %s --host %s`", profile.Name, i.Host)
	}
	return checked(profile.Name+" login", "found", err)
}
