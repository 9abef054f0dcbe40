package cli

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
)

func TestLoginIsConfirmedOnce(t *testing.T) {
	for _, row := range []struct{ typed, reason, stored, next string }{
		{"y", "confirm-first", "", "install-cached"},
		{"a", "confirm-first", `"pass"`, "install-cached"},
		{"", "chose-none", "", "needs-login-choice"},
		{"never", "chose-none", `"none"`, "chose-none"},
	} {
		t.Run("typed "+row.typed, func(t *testing.T) {
			r := parallel(t)
			r.Env["GEMINI_API_KEY"] = "made-up-key"
			far := r.Far(r.Posing())
			r.VM(far)
			start := []string{"--json", "new", "--host", "vm", "--cwd", far.Work, "-m", "gemini"}
			term := atTerminal(t, r, start...)
			term.shows("gemini has no login on vm", "Pass it?")
			installed := far.Home.Path("logins", "gemini.json")
			rig.Equal(t, far.Exists(installed), false)
			term.types(row.typed + "\n")
			term.shows(`"login":"` + row.reason)
			term.Exits(0)
			rig.Equal(t, far.Exists(installed), row.reason == "confirm-first")
			if config := r.Read(r.Home.Config()); row.stored == "" {
				rig.Lacks(t, config, `"login"`)
			} else {
				rig.Contains(t, config, `"login"`, row.stored)
			}
			next := r.Run(start...)
			rig.Contains(t, next.Stdout+next.Stderr, row.next)
		})
	}
}
