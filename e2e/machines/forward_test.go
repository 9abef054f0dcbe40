package machines

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestForwardOverAWebSocket(t *testing.T) {
	r := near(t)
	far := r.Far(nil)
	r.AddHost("vm", far, far.URL(), true)
	r.OK("new", "-d", "-n", "web", "--host", "vm", "--cwd", far.Work)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port

	forward := r.Start("forward", "vm/web", "0:"+strconv.Itoa(port))
	forward.Prints("127.0.0.1:")
	response, err := server.Client().Get("http://" + strings.TrimSpace(forward.Out.String()))
	rig.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	rig.Equal(t, string(body), "hello")

	// A connection is its own session's, and one that was closed makes room for another.
	web, c := protocol.Ref{SessionID: "vm/web"}, r.Dial()
	var last protocol.PortOpened
	for err == nil {
		var opened protocol.PortOpened
		if opened, err = rig.Go(c, protocol.PortOpen, protocol.PortOpenParams{Ref: web, Port: port}).Try(); err == nil {
			last = opened
		}
	}
	rig.Refused(t, err, protocol.ReasonLimit, "512")
	rig.Refused(t, rig.Try(far, protocol.PortRead, protocol.PortRef{Ref: far.Named("other").Ref, Tunnel: last.Tunnel}), protocol.ReasonPort)
	rig.Call(c, protocol.PortClose, protocol.PortRef{Ref: web, Tunnel: last.Tunnel})
	rig.Call(c, protocol.PortOpen, protocol.PortOpenParams{Ref: web, Port: port})
}
