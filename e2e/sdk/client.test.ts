// sdk_test.go runs this in a throwaway home whose default harness is the scripted agent.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { promisify } from "node:util";
import type * as acp from "@agentclientprotocol/sdk";
import { Editor } from "./editor.ts";
import { Validator } from "./schema.ts";

const folder: acp.NewSessionRequest = { cwd: process.cwd(), mcpServers: [] };
const forms: acp.ClientCapabilities = { elicitation: { form: {} } };
const acpmux = (...args: string[]) => promisify(execFile)("acpmux", args);

async function open(agent: acp.ClientContext): Promise<string> {
  return (await agent.request("session/new", folder)).sessionId;
}

async function prompt(agent: acp.ClientContext, sessionId: string, text: string): Promise<acp.StopReason> {
  return (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason;
}

await test("a turn with an approval and a question is loaded by a second editor", async () => {
  const script = "think hmm ;; chunks 2 ;; ask execute make test ;; question";
  const reply = '1\n2\nallowed\n{"colour":"red","sizes":["S","L"]}\n';
  const first = new Editor();
  first.onPermission = ({ params }) => {
    assert.deepEqual(params.toolCall.rawInput, { command: "make test" });
    const option = params.options.find(({ kind }) => kind === "allow_once");
    assert.ok(option);
    return { outcome: { outcome: "selected", optionId: option.optionId } };
  };
  first.onQuestion = ({ params }) => {
    assert.equal(params.message, "Which shirt?");
    return { action: "accept", content: { colour: "red", sizes: ["S", "L"] } };
  };
  const sessionId = await first.use(forms, async (agent) => {
    const id = await open(agent);
    assert.equal(await prompt(agent, id, script), "end_turn");
    return id;
  });
  assert.equal(first.text("agent_message_chunk"), reply);
  for (const name of ["SessionNotification", "RequestPermissionRequest", "CreateElicitationRequest", "PromptResponse"]) {
    assert.ok(first.validator.covered.has(name), name);
  }

  const second = new Editor();
  await second.use(forms, async (agent) => {
    await agent.request("session/load", { sessionId, ...folder });
    assert.equal(second.text("user_message_chunk"), script);
    assert.equal(second.text("agent_message_chunk"), reply);
    await prompt(agent, sessionId, "history");
  });
  assert.equal(second.text("agent_message_chunk"), reply + "1 turns\n");
});

await test("an approval is withdrawn when the command line answers it", async () => {
  const editor = new Editor();
  editor.onPermission = async ({ params, signal }) => {
    await Promise.all([once(signal, "abort"), acpmux("deny", params.sessionId)]);
    return { outcome: { outcome: "cancelled" } };
  };
  await editor.use(forms, async (agent) => prompt(agent, await open(agent), "ask edit notes.txt"));
  assert.equal(editor.text("agent_message_chunk"), "denied\n");
  assert.ok(editor.validator.covered.has("CancelRequestNotification"));
});

await test("an editor without forms gets a question as text", async () => {
  const editor = new Editor();
  await editor.use({}, async (agent) => {
    const sessionId = await open(agent);
    const turn = prompt(agent, sessionId, "question");
    await acpmux("wait", sessionId, "--until", "permission");
    await acpmux("answer", sessionId, '{"colour":"blue"}');
    await turn;
  });
  assert.match(editor.text("agent_message_chunk"), /Which shirt\?[^]*acpmux answer[^]*\{"colour":"blue"\}/);
});

await test("a turn is cancelled, and a failed one is an error", async () => {
  const editor = new Editor();
  editor.onPermission = async ({ params, agent }) => {
    await agent.notify("session/cancel", { sessionId: params.sessionId });
    return { outcome: { outcome: "cancelled" } };
  };
  await editor.use(forms, async (agent) => {
    const sessionId = await open(agent);
    assert.equal(await prompt(agent, sessionId, "ask execute make ;; hang"), "cancelled");
    await assert.rejects(prompt(agent, sessionId, "fail overloaded"), /overloaded/);
  });
});

await test("sessions are set, listed, closed, resumed and deleted", async () => {
  const editor = new Editor();
  await editor.use(forms, async (agent) => {
    const sessionId = await open(agent);
    await agent.request("session/set_mode", { sessionId, modeId: "plan" });
    await agent.request("session/set_config_option", { sessionId, configId: "model", value: "large" });
    await agent.request("session/set_title", { sessionId, title: "Shirts" });
    const { sessions } = await agent.request("session/list", { cwd: folder.cwd });
    assert.equal(sessions.find((session) => session.sessionId === sessionId)?.title, "Shirts");
    await agent.request("session/close", { sessionId });
    await agent.request("session/resume", { sessionId, ...folder });
    await prompt(agent, sessionId, "settings");
    await agent.request("session/delete", { sessionId });
    await assert.rejects(agent.request("session/load", { sessionId, ...folder }), { code: -32002 });
  });
  assert.equal(editor.text("agent_message_chunk"), "mode=plan model=large effort=low\n");
});

await test("the validator tells a bad message from a good one", () => {
  const validator = new Validator();
  validator.note({ jsonrpc: "2.0", id: 1, method: "session/prompt" });
  validator.check({ jsonrpc: "2.0", id: 1, result: { stopReason: "end_turn" } });
  assert.equal(validator.problems.length, 0);
  validator.check({ jsonrpc: "2.0", id: 1, result: { stopReason: "interrupted" } });
  validator.check({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "a", update: { sessionUpdate: "tool_call" } } });
  assert.equal(validator.problems.length, 2);
});
