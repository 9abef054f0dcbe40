package testmodel

import (
	"fmt"
	"net/http"
)

// messages answers in Anthropic's format.
func messages(a *answer) {
	message := object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.request.Model, "content": []object{},
		"usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens},
	}
	if !a.request.Get("stream").Bool() {
		message["content"], message["stop_reason"] = []object{{"type": "text", "text": a.Text + a.Rest}}, "end_turn"
		respond(a.w, http.StatusOK, message)
		return
	}
	a.event(object{"type": "message_start", "message": message})
	index, stop := 0, "end_turn"
	open := func(block object) {
		a.event(object{"type": "content_block_start", "index": index, "content_block": block})
	}
	add := func(kind, key, value string) {
		a.event(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, key: value}})
	}
	end := func() {
		a.event(object{"type": "content_block_stop", "index": index})
		index++
	}
	if a.Thought != "" {
		open(object{"type": "thinking", "thinking": "", "signature": ""})
		add("thinking_delta", "thinking", a.Thought)
		add("signature_delta", "signature", "signed")
		end()
	}
	if a.speaks() {
		open(object{"type": "text", "text": ""})
		for word := range a.words {
			add("text_delta", "text", word)
		}
		end()
	}
	if a.Tool != "" {
		open(object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.Tool, "input": object{}})
		add("input_json_delta", "partial_json", a.arguments())
		end()
		stop = "tool_use"
	}
	a.event(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": outputTokens}})
	a.event(object{"type": "message_stop"})
}

// responses answers in the format of OpenAI's Responses API.
func responses(a *answer) {
	response := object{"id": "resp_" + a.id}
	a.event(object{"type": "response.created", "response": response})
	index := 0
	if a.speaks() {
		item := object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "content": []object{}}
		a.event(object{"type": "response.output_item.added", "output_index": index, "item": item})
		for word := range a.words {
			a.event(object{"type": "response.output_text.delta", "output_index": index, "content_index": 0, "item_id": item["id"], "delta": word})
		}
		item["content"] = []object{{"type": "output_text", "text": a.Text + a.Rest}}
		a.event(object{"type": "response.output_item.done", "output_index": index, "item": item})
		index++
	}
	if a.Tool != "" {
		item := object{"id": "item_" + a.id, "call_id": "call_" + a.id, "name": a.Tool}
		if a.Namespace != "" {
			item["namespace"] = a.Namespace
		}
		if text, custom := a.Input.(string); custom {
			item["type"], item["input"] = "custom_tool_call", text
		} else {
			item["type"], item["arguments"] = "function_call", a.arguments()
		}
		a.event(object{"type": "response.output_item.done", "output_index": index, "item": item})
	}
	response["usage"] = object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	a.event(object{"type": "response.completed", "response": response})
}

// completions answers in the format of OpenAI's Chat Completions.
func completions(a *answer) {
	chunk := func(choice object) object {
		choice["index"] = 0
		return object{"id": "chat_" + a.id, "object": "chat.completion.chunk", "model": a.request.Model, "choices": []object{choice}}
	}
	for word := range a.words {
		a.event(chunk(object{"delta": object{"role": "assistant", "content": word}}))
	}
	finish := "stop"
	if a.Tool != "" {
		call := object{"index": 0, "id": "call_" + a.id, "type": "function", "function": object{"name": a.Tool, "arguments": a.arguments()}}
		a.event(chunk(object{"delta": object{"role": "assistant", "tool_calls": []object{call}}}))
		finish = "tool_calls"
	}
	last := chunk(object{"delta": object{}, "finish_reason": finish})
	last["usage"] = object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	a.event(last)
	fmt.Fprint(a.w, "data: [DONE]\n\n")
}

// gemini answers in Google's format.
func gemini(a *answer) {
	for word := range a.words {
		a.event(candidate(object{"text": word}, false))
	}
	last := object{"text": ""}
	if a.Tool != "" {
		last = object{"functionCall": object{"name": a.Tool, "args": a.input()}}
	}
	a.event(candidate(last, true))
}

func geminiWhole(a *answer) {
	respond(a.w, http.StatusOK, candidate(object{"text": a.Text + a.Rest}, true))
}

func candidate(part object, last bool) object {
	c := object{"content": object{"role": "model", "parts": []object{part}}}
	if last {
		c["finishReason"] = "STOP"
	}
	return object{
		"candidates":    []object{c},
		"usageMetadata": object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens, "totalTokenCount": inputTokens + outputTokens},
	}
}
