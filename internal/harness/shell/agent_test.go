package shell

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

type client struct {
	t      *testing.T
	in     io.Writer
	out    *bufio.Scanner
	folder string
}

func start(t *testing.T) *client {
	agentIn, in := io.Pipe()
	out, agentOut, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- Serve(agentIn, agentOut) }()
	t.Cleanup(func() {
		_, _ = in.Close(), out.Close()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	c := &client{t, in, bufio.NewScanner(out), t.TempDir()}
	c.out.Buffer(nil, 1<<20)
	fmt.Fprintf(in, `{"id":1,"method":"session/resume","params":{"sessionId":"s","cwd":%q}}`+"\n", c.folder)
	c.next()
	return c
}

func (c *client) next() gjson.Result {
	if !c.out.Scan() {
		c.t.Fatal("no more output", c.out.Err())
	}
	return gjson.Parse(c.out.Text())
}

// begin sends a command and answers its permission request.
func (c *client) begin(command, option string) {
	fmt.Fprintf(c.in, `{"id":2,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"text","text":%s}]}}`+"\n", strconv.Quote(command))
	c.next()
	request := c.next()
	if request.Get("params.toolCall.rawInput.command").Str != command {
		c.t.Fatal(request)
	}
	fmt.Fprintf(c.in, `{"id":%s,"result":{"outcome":{"outcome":"selected","optionId":%q}}}`+"\n", request.Get("id").Raw, option)
}

// until gathers output until it ends with want, or the turn ends.
func (c *client) until(want string) (output, end string) {
	for end == "" && (want == "" || !strings.HasSuffix(output, want)) {
		m := c.next()
		output += m.Get("params.update.content.text").Str
		end = m.Get("[result.stopReason,error.message].0").Str
	}
	return output, end
}

func TestCommands(t *testing.T) {
	c := start(t)
	for _, test := range []struct{ command, option, output, end string }{
		{"touch denied", "deny", "", "end_turn"},
		{"ls; echo out; echo err >&2; cat", "allow", "out\nerr\n", "end_turn"},
		{"echo partly; exit 3", "allow", "partly\n", "the command ended with exit status 3"},
		{`printf 'a\377b\303'`, "allow", "a\uFFFDb\uFFFD", "end_turn"},
		{"yes €€€€ | head -n 100000", "allow", strings.Repeat("€€€€\n", 100000), "end_turn"},
	} {
		c.begin(test.command, test.option)
		if output, end := c.until(""); output != test.output || end != test.end {
			t.Errorf("%s: got %.80q, %q", test.command, output, end)
		}
	}
}

func TestBackgroundJobOutlivesTheTurn(t *testing.T) {
	c := start(t)
	c.begin("mkfifo gate; cat gate & echo now", "allow")
	if output, end := c.until(""); output != "now\n" || end != "end_turn" {
		t.Fatal(output, end)
	}
	if err := os.WriteFile(filepath.Join(c.folder, "gate"), []byte("later"), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, _ := c.until("later"); output != "later" {
		t.Fatal(output)
	}
}

func TestCancelEndsTheProcessGroup(t *testing.T) {
	c := start(t)
	c.begin("mkfifo held; echo made; sleep 600 >held & wait", "allow")
	c.until("made\n")
	held, err := os.Open(filepath.Join(c.folder, "held"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	fmt.Fprintln(c.in, `{"method":"session/cancel","params":{"sessionId":"s"}}`)
	if _, end := c.until(""); end != "cancelled" {
		t.Fatal(end)
	}
	if _, err := io.ReadAll(held); err != nil { // returns once sleep has gone
		t.Fatal(err)
	}
}
