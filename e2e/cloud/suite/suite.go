// Package suite holds any back end to the promises of package backend.
package suite

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/backend"
)

// Run takes two VMs through their lives. Open gives the same back end afresh, as after a restart.
func Run(t *testing.T, open func() backend.Backend) {
	ctx, b := t.Context(), open()
	one := backend.Spec{ID: "vm-one", Hostname: "one", Kind: "owner", PeerToken: "made-up-one"}
	two := backend.Spec{ID: "vm-two", Hostname: "two", Kind: "team", PeerToken: "made-up-two"}
	lists := func(want map[string]bool) {
		t.Helper()
		got, err := b.List(ctx)
		rig.Check(t, err)
		rig.Equal(t, got, want)
	}
	twice := func(do func(context.Context, string) error, id string) {
		t.Helper()
		rig.Check(t, do(ctx, id))
		rig.Check(t, do(ctx, id))
	}

	lists(map[string]bool{})
	rig.Check(t, b.Create(ctx, one))
	rig.Check(t, b.Create(ctx, two))
	lists(map[string]bool{one.ID: false, two.ID: false})
	twice(b.Start, one.ID)
	twice(b.Start, two.ID)

	b = open()
	lists(map[string]bool{one.ID: true, two.ID: true})
	first := identity(t, b, one)
	if identity(t, b, two) == first {
		t.Error("two guests have one identity")
	} else if backend.Answers(ctx, b, backend.Spec{ID: two.ID, PeerToken: one.PeerToken}, rig.Patience) {
		t.Error("a guest took another's peer token")
	}
	twice(b.Remove, two.ID)

	twice(b.Stop, one.ID)
	lists(map[string]bool{one.ID: false})
	for _, id := range []string{one.ID, two.ID} {
		if _, err := b.Dial(ctx, id); err == nil {
			t.Errorf("%s is not running, and was dialled", id)
		}
	}
	b = open()
	rig.Check(t, b.Start(ctx, one.ID))
	rig.Equal(t, identity(t, b, one), first)

	twice(b.Remove, one.ID)
	lists(map[string]bool{})
	if b.Start(ctx, one.ID) == nil {
		t.Error("a VM that was removed started")
	}
}

// identity asks a guest's daemon for the id that it keeps on its disk.
func identity(t *testing.T, b backend.Backend, spec backend.Spec) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ws, _, err := websocket.Dial(ctx, "ws://"+spec.ID, &websocket.DialOptions{
		Host: backend.GuestAddr, HTTPClient: &http.Client{Transport: backend.Transport(b)},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + spec.PeerToken}},
	})
	rig.Check(t, err)
	defer ws.CloseNow() //nolint:errcheck // the answer has come
	rig.Check(t, ws.Write(ctx, websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}`)))
	_, reply, err := ws.Read(ctx)
	rig.Check(t, err)
	id := gjson.GetBytes(reply, "result._meta.acpmux.personInstance").Str
	if id == "" {
		t.Fatalf("no identity in %s", reply)
	}
	return id
}
