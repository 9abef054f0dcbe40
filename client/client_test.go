package client

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

// These tests script the daemon, to break a connection at an exact point.

type peer struct {
	net.Conn
	t     *testing.T
	lines *bufio.Reader
	last  gjson.Result
}

// expect reads a request and returns its params.
func (p *peer) expect(method string) gjson.Result {
	line, _ := p.lines.ReadString('\n')
	if p.last = gjson.Parse(line); p.last.Get("method").Str != method {
		p.t.Errorf("got %q, want a call of %s", line, method)
	}
	return p.last.Get("params")
}

func (p *peer) reply(member string) {
	fmt.Fprintf(p, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", p.last.Get("id").Raw, member)
}

func (p *peer) notify(method, params string) {
	fmt.Fprintf(p, `{"jsonrpc":"2.0","method":%q,"params":%s}`+"\n", method, params)
}

func (p *peer) event(seq int, kind, msg string) {
	p.notify(protocol.NotifyEvent, fmt.Sprintf(`{"seq":%d,"dir":"mux","kind":%q,"msg":%s}`, seq, kind, msg))
}

// attach answers an attach that must ask for the given cursor.
func (p *peer) attach(afterSeq string, lastSeq int) {
	if got := p.expect("_acpmux/attach").Get("afterSeq").Raw; got != afterSeq {
		p.t.Errorf("attached after %q, want %q", got, afterSeq)
	}
	p.reply(fmt.Sprintf(`"result":{"session":{"sessionId":"id"},"lastSeq":%d}`, lastSeq))
}

// scripted returns a client of a daemon that runs one script on each connection, and then is gone.
func scripted(t *testing.T, scripts ...func(*peer)) *Client {
	dir, err := os.MkdirTemp("", "peer")
	rig.Check(t, err)
	listener, err := net.Listen("unix", home.Dir(dir).Socket())
	rig.Check(t, err)
	done := make(chan struct{})
	t.Cleanup(func() {
		_ = listener.Close()
		<-done
		rig.Check(t, os.RemoveAll(dir))
	})
	go func() {
		defer close(done)
		for i, script := range scripts {
			conn, err := listener.Accept()
			if err != nil {
				t.Errorf("there was no connection %d", i+1)
				return
			} else if i == len(scripts)-1 {
				_ = listener.Close()
			}
			script(&peer{Conn: conn, t: t, lines: bufio.NewReader(conn)})
			_ = conn.Close()
		}
	}()
	c, err := Connect(t.Context(), Options{Home: dir, Executable: "/no/daemon/may/start"})
	rig.Check(t, err)
	return c
}

func TestPromptCarriesOnFromATornLine(t *testing.T) {
	var id string
	c := scripted(t, func(p *peer) {
		p.attach("", 4)
		id = p.expect("session/prompt").Get("_meta.acpmux.promptId").Str
		p.event(5, "turn_result", `{"promptId":"another"}`)
		p.event(6, "user_message", `{"promptId":"`+id+`"}`)
		fmt.Fprint(p, `{"jsonrpc":"2.0","method":"_acpmux/event","params":{"seq":7,"msg":{}`)
	}, func(p *peer) {
		p.attach("6", 8)
		if again := p.expect("session/prompt").Get("_meta.acpmux.promptId").Str; again != id || id == "" {
			t.Errorf("sent as %q, then as %q", id, again)
		}
		outcome := `{"promptId":"` + id + `","status":"completed","startSeq":6,"endSeq":8}`
		p.reply(`"result":{"_meta":{"acpmux":` + outcome + `}}`)
		p.event(7, "warning", `{}`)
		p.event(8, "turn_result", outcome)
	})
	var seen []uint64
	turn, err := c.Prompt(t.Context(), protocol.PromptParams{}, Observer{Event: func(event protocol.Event) error {
		seen = append(seen, event.Seq)
		return nil
	}})
	rig.Check(t, err)
	rig.Equal(t, turn.Status, protocol.TurnCompleted)
	rig.Equal(t, seen, []uint64{6, 7, 8})
}

func TestOnlyARepeatableCallIsRepeated(t *testing.T) {
	c := scripted(t, func(p *peer) { p.expect("_acpmux/info") }, func(p *peer) {
		p.expect("_acpmux/info")
		p.reply(`"result":{"name":"a"}`)
		p.expect("_acpmux/rename")
	})
	session, err := Call(t.Context(), c, protocol.Info, protocol.Ref{})
	rig.Check(t, err)
	rig.Equal(t, session.Name, "a")
	_, err = Call(t.Context(), c, protocol.Rename, protocol.RenameParams{})
	rig.Refused(t, err, ReasonLost, "_acpmux/rename")
}

func TestRespondFindsOutWhoseAnswerWon(t *testing.T) {
	for winner, want := range map[string]protocol.Reason{"allow": "", "reject": protocol.ReasonAnswered} {
		c := scripted(t, func(p *peer) { p.expect("_acpmux/permission_respond") }, func(p *peer) {
			p.expect("_acpmux/permission_respond")
			p.reply(`"error":{"code":-32000,"message":"answered","data":{"reason":"permission.already_answered"}}`)
		}, func(p *peer) {
			p.expect("_acpmux/events")
			p.reply(`"result":{"events":[{"msg":{"permissionId":"7","optionId":"` + winner + `"}}]}`)
		})
		_, err := c.Respond(t.Context(), protocol.RespondParams{PermissionID: "7", OptionID: "allow"})
		rig.Equal(t, protocol.ReasonOf(err), want)
	}
}

func TestShutdownIsNotUndone(t *testing.T) {
	c := scripted(t, func(p *peer) {
		p.attach("", 1)
		p.notify(protocol.NotifyStopping, `{"keepAgents":false}`)
	})
	rig.Refused(t, c.Follow(t.Context(), protocol.EventsParams{}, Observer{}), ReasonShutDown)
}

func TestWhichSocket(t *testing.T) {
	for _, test := range []struct {
		home, socket string
		options      Options
		want         string
	}{
		{"", "", Options{}, "/u/.acpmux/acpmux.sock"},
		{"", "/a/acpmux.sock", Options{}, "/a/acpmux.sock"},
		{"/a", "/a/other.sock", Options{}, "/a/other.sock"},
		{"/b", "/a/acpmux.sock", Options{}, "/b/acpmux.sock"},
		{"", "/a/acpmux.sock", Options{Home: "/c"}, "/c/acpmux.sock"},
		{"/b", "/a/acpmux.sock", Options{Socket: "/d"}, "/d"},
	} {
		t.Setenv("HOME", "/u")
		t.Setenv(protocol.EnvHome, test.home)
		t.Setenv(protocol.EnvSocket, test.socket)
		if _, got, err := locate(test.options); got != test.want {
			t.Errorf("%+v gives %q, %v", test, got, err)
		}
	}
}

func TestReplyJoinsASplitCharacter(t *testing.T) {
	var reply Reply
	var got []string
	for _, text := range []string{`a\ud83d`, `\uDE00 \\ud83d`, `\n`} {
		msg := protocol.UpdatePrefix + `"update":{"content":{"type":"text","text":"` + text + `"}}}}`
		got = append(got, reply.Text(protocol.Event{Dir: protocol.DirIn, Kind: protocol.KindText, Msg: protocol.Raw(msg)}))
	}
	rig.Equal(t, strings.Join(got, "|"), "a|😀 \\ud83d|\n")
}
