package home

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
)

// Unit is the systemd user unit that `acpmux host setup` installs.
const Unit = "acpmux.service"

// UnitLink is the path of a link to the unit's file. While it leads there, the
// daemon is always started through systemd: one that a login started would
// belong to that login, with its keeper and agents, and could end with it.
func (d Dir) UnitLink() string { return d.Path(Unit) }

// HasUnit reports whether systemd starts the daemon.
func (d Dir) HasUnit() bool {
	_, err := os.Stat(d.UnitLink())
	return err == nil
}

// Systemctl gives the user's systemd a command.
func Systemctl(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, "systemctl", append([]string{"--user"}, args...)...)
	cmd.Env = append(os.Environ(), "XDG_RUNTIME_DIR="+cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid())))
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl --user %s: %s", strings.Join(args, " "), cmp.Or(strings.Join(strings.Fields(string(said)), " "), err.Error()))
	}
	return nil
}

func (d Dir) startUnit(ctx context.Context) error {
	if err := Systemctl(ctx, "start", Unit); err != nil {
		return fmt.Errorf("%w; see %s, or delete %s to run the daemon without systemd", err, d.Log(), d.UnitLink())
	}
	return nil
}

// systemdStarter is Starter for a unit, as sd_notify(3) describes. A failure shows in the exit code.
func systemdStarter() func(error) {
	const variable = "NOTIFY_SOCKET"
	socket := os.Getenv(variable)
	_ = os.Unsetenv(variable)
	return func(err error) {
		if socket == "" || err != nil {
			return
		} else if conn, err := net.Dial("unixgram", socket); err == nil { // otherwise systemd gives up on us, and says so
			_, _ = conn.Write([]byte("READY=1"))
			_ = conn.Close()
		}
		socket = ""
	}
}
