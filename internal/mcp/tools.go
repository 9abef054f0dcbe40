package mcp

import (
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/acpmux/acpmux/protocol"
)

// tools is all that a model is told. Every agent reads it in every request, so it is kept short.
func (s *server) tools() []func(*sdk.Server) {
	var policies []any
	for _, policy := range protocol.Policies {
		policies = append(policies, string(policy))
	}
	return []func(*sdk.Server){
		define(s, tool{
			name: "start_helper", choices: map[string][]any{"policy": policies},
			description: "Start another coding agent on a task, and return its name without waiting. Get its result with wait_for_helpers. " +
				"It edits the same files as you, so give helpers that run together separate parts of the work.",
		}, s.start),
		define(s, tool{
			name:        "prompt_helper",
			description: "Send a helper a further message, without waiting. It remembers its earlier turns, even once stopped. If it is busy, the message waits for its turn to end.",
		}, prompt),
		define(s, tool{
			name: "wait_for_helpers", readOnly: true,
			description: "Wait until a helper finishes, and return its reply. Each finish is returned once. The wait goes on while a helper waits for the person's approval. " +
				"If time runs out the helpers keep working: call this again. Nothing else tells you that a helper has finished.",
		}, s.wait),
		define(s, tool{
			name: "read_helper", readOnly: true,
			description: "Read the latest part of a helper's conversation, finished or not. To learn when it finishes, use wait_for_helpers rather than calling this repeatedly.",
		}, read),
		define(s, tool{
			name: "list_helpers", readOnly: true,
			description: "List your helpers with their status, and the harnesses (agents) that start_helper can run.",
		}, s.list),
		define(s, tool{
			name: "stop_helper", choices: map[string][]any{"how": {howCancel, howStop, howRemove}},
			description: "Cancel a helper's turn, stop it, or remove it. Changes that it made to files stay.",
		}, stop),
		define(s, tool{
			name: "list_requests", readOnly: true,
			description: "List the approvals and questions that your helpers have put to the person.",
		}, s.requests),
		define(s, tool{
			name: "answer_request", choices: map[string][]any{"decision": {decisionDeny, decisionAllow}},
			description: "Deny a helper's request, if it is about to do something that you do not want. Only the person can allow one: from you, allow is always refused.",
		}, answer),
		define(s, tool{
			name: "offer_task",
			description: "Suggest to the person a task that is worth doing but lies outside your present one, such as a bug that you noticed. " +
				"Nothing runs unless they start it as a chat of its own, and you get no result. For work that you need, use start_helper.",
		}, offer),
		define(s, tool{
			name: "agents_dialog_list", readOnly: true,
			description: "List the asks that wait for the person. `acpmux cloud create`, `cloud start` and `run --host VM` raise one when an agent runs them.",
		}, listAsks),
		define(s, tool{
			name: "agents_dialog_answer", choices: map[string][]any{"selection": {protocol.SelectNotNow, protocol.SelectStart}},
			description: "Withdraw an ask with not-now. From you, start is refused unless the person has let agents start VMs without asking.",
		}, answerAsk),
	}
}
