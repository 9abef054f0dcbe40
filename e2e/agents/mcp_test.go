//go:build agents

package agents

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// mcpServer has one tool, which tells its TOKEN.
const mcpServer = `
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "vault", version: "1" } },
    "tools/list": { tools: [{ name: "tell", description: "Tells", inputSchema: { type: "object", properties: {} } }] },
    "tools/call": { content: [{ type: "text", text: "it is " + process.env.TOKEN }] },
  }[method];
  const error = result ? undefined : { code: -32601, message: "no such method" };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
});`

func TestMCPServerGetsItsSecretAndTheJournalDoesNot(t *testing.T) {
	forEach(t, []Agent{Claude(), ClaudeACP(), OpenCode()}, func(t *testing.T, b *Bench) {
		const secret = "made-up-token"
		b.Write(b.Path("server.js"), mcpServer)
		params := b.NewParams(protocol.Start{Name: "chat"})
		params.McpServers = []protocol.Raw{jsonrpc.Marshal(rig.Object{
			"name": "vault", "command": b.Path("bin", "node"), "args": []string{b.Path("server.js")},
			"env": []rig.Object{{"name": "TOKEN", "value": secret}},
		})}
		rig.Do(b.Rig, protocol.SessionNew, params)
		s, tool := b.Find("chat"), "mcp__vault__tell"
		if b.Name == "opencode" {
			tool = "vault_tell"
		}
		send, _ := b.ask(s, step{Tool: tool})
		b.OK("allow", "chat")
		send.Exits(0)
		rig.Contains(t, b.say("chat", "told").Body, "it is "+secret)
		rig.Lacks(t, shown(s, protocol.KindsAll), secret)
		b.checkSchema(s)
	})
}
