package machines

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

type (
	object = rig.Object
	list   = []string
)

func near(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Configure(object{"websocket": rig.Listening()})
	return r
}

func try[P, R any](c *rig.Conn, method protocol.Method[P, R], params any) error {
	return rig.Go(c, rig.Raw(method), params).Err()
}

func text(script string) []object { return []object{{"type": "text", "text": script}} }

func lease(r *rig.Rig, name, url string, boundary any) *rig.Conn {
	r.T.Helper()
	c := r.Dial()
	rig.Check(r.T, try(c, protocol.PeerLease, object{"name": name, "url": url, "token": "made-up", "vmBoundary": boundary, "wait": true}))
	return c
}
