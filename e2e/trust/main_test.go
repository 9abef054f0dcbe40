package trust

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = rig.Object

func listening(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Configure(object{"websocket": rig.Listening()})
	return r
}

func try[P, R any](c *rig.Conn, method protocol.Method[P, R], params any) error {
	return rig.Go(c, rig.Raw(method), params).Err()
}

func text(script string) []object { return []object{{"type": "text", "text": script}} }

// asking returns a session with an open request, and the params that allow it.
func asking(r *rig.Rig, script string) (rig.Session, object) {
	s := r.Create(protocol.Start{})
	s.Prompt(script)
	return s, object{"sessionId": s.SessionID, "permissionId": s.AwaitPending(1)[0].PermissionID, "optionId": "allow"}
}

func with(params object, key string, value any) object {
	out := object{key: value}
	for k, v := range params {
		if k != key {
			out[k] = v
		}
	}
	return out
}

func audited(r *rig.Rig, outcome string) (entries []protocol.AuditEntry) {
	for _, entry := range rig.JSON[protocol.AuditResult](r, "audit", "--limit", "1000").Entries {
		if entry.Outcome == outcome {
			entries = append(entries, entry)
		}
	}
	return entries
}
