package rig

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/proof"
	"github.com/acpmux/acpmux/protocol"
)

// Token is the listener's token in Listening.
const Token = "made-up-listener-token"

// Listening is the value of the config key "websocket" that opens a free port.
func Listening() Object { return Object{"listen": "127.0.0.1:0", "token": Token} }

// PeerToken returns the daemon's peer token.
func (r *Rig) PeerToken() string {
	r.T.Helper()
	r.Status()
	return strings.TrimSpace(r.Read(r.Home.Path("run", "peer.token")))
}

// Frames makes a stream of lines of a WebSocket that carries one message in each frame.
type Frames struct {
	*websocket.Conn
	unread bytes.Buffer
}

func (f *Frames) Read(p []byte) (int, error) {
	if f.unread.Len() == 0 {
		kind, frame, err := f.Conn.Read(context.Background())
		if err != nil {
			return 0, err
		} else if kind != websocket.MessageText || bytes.IndexByte(frame, '\n') >= 0 {
			return 0, fmt.Errorf("a frame is not one message as text: %s", Brief(string(frame)))
		}
		f.unread.Write(append(frame, '\n'))
	}
	return f.unread.Read(p)
}

func (f *Frames) Write(line []byte) (int, error) {
	return len(line), f.Conn.Write(context.Background(), websocket.MessageText, bytes.TrimSuffix(line, []byte("\n")))
}

// Close drops the connection.
func (f *Frames) Close() error { return f.CloseNow() }

// Upgrade opens a WebSocket to a URL, and returns the HTTP status and, for 101, the connection.
func (r *Rig) Upgrade(url string, options *websocket.DialOptions) (*Conn, int) {
	r.T.Helper()
	ws, response, err := websocket.Dial(r.T.Context(), url, options)
	if response == nil {
		r.T.Fatal(err)
	} else if err != nil {
		return nil, response.StatusCode
	}
	ws.SetReadLimit(-1)
	c := r.Over(&Frames{Conn: ws})
	r.T.Cleanup(c.Close)
	return c, response.StatusCode
}

// Bearer makes the options of a client with a credential and more headers, as names and values.
func Bearer(credential string, more ...string) *websocket.DialOptions {
	header := http.Header{"Authorization": {"Bearer " + credential}}
	for i := 0; i < len(more); i += 2 {
		header.Add(more[i], more[i+1])
	}
	return &websocket.DialOptions{HTTPHeader: header, Host: header.Get("Host")}
}

// URL is the address of the daemon's WebSocket.
func (r *Rig) URL() string { return "ws://" + r.Status().Listen + "/" }

// DialAs connects to the listener with a credential that must be good.
func (r *Rig) DialAs(credential string, more ...string) *Conn {
	r.T.Helper()
	c, status := r.Upgrade(r.URL(), Bearer(credential, more...))
	Equal(r.T, status, http.StatusSwitchingProtocols)
	return c
}

// Redeem posts the ticket of a link from `web` or `pair` to a listener, with more headers as names and values.
func Redeem(addr, link, publicKey string, more ...string) (admission protocol.Admission, status int, err error) {
	_, fragment, _ := strings.Cut(strings.TrimSpace(link), "#")
	route, ticket, _ := strings.Cut(fragment, "=")
	body := jsonrpc.Marshal(protocol.Redemption{Ticket: ticket, PublicKey: publicKey})
	request, err := http.NewRequest(http.MethodPost, "http://"+addr+"/"+route, bytes.NewReader(body))
	if err != nil {
		return admission, 0, err
	}
	for i := 0; i < len(more); i += 2 {
		request.Header.Set(more[i], more[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return admission, 0, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err == nil {
		err = jsonrpc.Unmarshal(body, &admission)
	}
	return admission, response.StatusCode, err
}

// Redeem does that on the rig's own listener.
func (r *Rig) Redeem(link, publicKey string, more ...string) (protocol.Admission, int) {
	r.T.Helper()
	admission, status, err := Redeem(r.Status().Listen, link, publicKey, more...)
	Check(r.T, err)
	return admission, status
}

// Device is a paired device.
type Device struct {
	protocol.Admission
	Key *ecdsa.PrivateKey
}

// Pair pairs a device, with the flags of `acpmux pair`.
func (r *Rig) Pair(flags ...string) Device {
	r.T.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(r.T, err)
	admission, status := r.Redeem(r.OK(append([]string{"pair"}, flags...)...), proof.Public(key))
	Equal(r.T, status, http.StatusOK)
	return Device{admission, key}
}

// Page returns the credential of a page that `acpmux web` opened.
func (r *Rig) Page() string {
	r.T.Helper()
	admission, status := r.Redeem(r.OK("web", "--no-open"), "")
	Equal(r.T, status, http.StatusOK)
	return admission.Credential
}

// Raw is a method whose params and result the test lays out itself.
func Raw[P, R any](method protocol.Method[P, R]) protocol.Method[any, protocol.Raw] {
	return protocol.Method[any, protocol.Raw](method)
}

// Sign returns params with the device's proof, as a device that is connected on c would make it.
func (d Device) Sign(c *Conn, method string, params Object) Object {
	t := c.rig.T
	t.Helper()
	act := proof.Act{Method: method, Params: jsonrpc.Marshal(params)}
	if ref, named := params["sessionId"].(string); named {
		session := Call(c, protocol.Info, protocol.Ref{SessionID: ref})
		act.Session = session.SessionID
		for _, open := range session.Pending {
			if open.PermissionID == params["permissionId"] {
				act.Shown = jsonrpc.Marshal(open.Request)
			}
		}
	}
	act.Challenge = Call(c, protocol.GetChallenge, protocol.ChallengeParams{SessionID: act.Session})
	signed, err := proof.Sign(d.Key, act)
	Check(t, err)
	return WithMeta(params, Object{"proof": signed})
}

// WithMeta returns a copy of params with more members in _meta.acpmux.
func WithMeta(params, more Object) Object {
	merged := func(object any, more Object) Object {
		out, given := Object{}, Object{}
		if object != nil {
			given = object.(Object)
		}
		for _, from := range []Object{given, more} {
			for key, value := range from {
				out[key] = value
			}
		}
		return out
	}
	meta := merged(params["_meta"], nil)
	meta["acpmux"] = merged(meta["acpmux"], more)
	return merged(params, Object{"_meta": meta})
}

// AwaitClose waits until the other end has closed the connection.
func (c *Conn) AwaitClose() {
	c.rig.T.Helper()
	Eventually(c.rig.T, "the connection closes", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.err != nil
	})
}
