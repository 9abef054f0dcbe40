package helpers

import (
	"context"
	"strconv"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = rig.Object

func parallel(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

// tools is `acpmux mcp` as the person's own shell would start it.
type tools struct {
	*sdk.ClientSession
	t testing.TB
}

func openTools(r *rig.Rig) tools {
	r.T.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(context.Background(), &sdk.CommandTransport{Command: r.Command("mcp")}, nil)
	rig.Check(r.T, err)
	r.T.Cleanup(func() { _ = session.Close() })
	return tools{session, r.T}
}

// begin calls a tool, and returns a function that waits for its text and requires it to be an error or not.
func (m tools) begin(name string, args object) (end func(fails bool) string) {
	var result *sdk.CallToolResult
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		var err error
		result, err = m.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
		done <- err
	}()
	return func(fails bool) string {
		m.t.Helper()
		rig.Check(m.t, <-done)
		text := result.Content[0].(*sdk.TextContent).Text
		if result.IsError != fails {
			m.t.Fatalf("%s: isError is %v: %s", name, result.IsError, rig.Brief(text))
		}
		return text
	}
}

func (m tools) ok(name string, args object) string {
	m.t.Helper()
	return m.begin(name, args)(false)
}

func (m tools) fails(name string, args object) string {
	m.t.Helper()
	return m.begin(name, args)(true)
}

// use returns a step in which the scripted agent calls one tool of a fresh
// `acpmux mcp`, its own child, and says the response.
func use(name string, args object) string {
	hello := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	call := jsonrpc.AppendRequest(nil, []byte("2"), "tools/call", jsonrpc.Marshal(object{"name": name, "arguments": args}))
	script := `d=$(mktemp -d); mkfifo $d/in $d/out; acpmux mcp <$d/in >$d/out & exec 3>$d/in 4<$d/out; ` +
		`printf '%s\n' '` + hello + `' >&3; read -r l <&4; ` +
		`printf '%s\n' '{"jsonrpc":"2.0","method":"notifications/initialized"}' '` + string(call) + `' >&3; read -r l <&4; printf '%s\n' "$l"`
	return "run " + strconv.Quote(script)
}

// newLead returns a session whose agent can run the steps that use makes.
func newLead(r *rig.Rig) rig.Session {
	r.Provide("mktemp")
	r.Provide("mkfifo")
	return r.Named("lead")
}

// result is the text in the reply to a step from use.
func result(reply string) string { return gjson.Get(reply, "result.content.0.text").Str }

// helperOf has a session's agent start a helper on a script, whose steps are on lines of their own.
func helperOf(r *rig.Rig, parent rig.Session, name, script string) rig.Session {
	r.T.Helper()
	r.Write(name+".script", script)
	rig.Contains(r.T, parent.Say("run acpmux new -d -n "+name+" - <"+name+".script"), "exit 0")
	return r.Find(name)
}

func awaitCopies(s rig.Session, n int) []protocol.Pending {
	return s.Await(strconv.Itoa(n)+" requests of helpers are open", func(d protocol.Detail) bool { return len(d.HelperPending) == n }).HelperPending
}
