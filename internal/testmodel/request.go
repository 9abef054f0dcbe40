package testmodel

import (
	"cmp"
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	cuePrefix = "play-script-"
	cueDigits = 4
)

// Request is one call for an answer.
type Request struct {
	Path   string
	Header http.Header
	Body   string
	Key    string // the API key or bearer token
	Model  string
	// Cue is the last one in the conversation. It is empty in requests that an
	// agent makes on the side, as for a title.
	Cue     string
	Results []string // the tool results that follow the cue, as JSON
}

// Get returns a value of the body, by a gjson path.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

func (r Request) wantsJSON() bool {
	return r.Get("[text.format.schema,output_config.format,generationConfig.responseJsonSchema].0").Exists()
}

// api is one vendor's interface.
type api struct {
	suffix  string // of its path
	history string // the key of the conversation in its requests
	answer  func(*answer)
}

func apis() []api {
	return []api{
		{"/messages", "messages", messages},
		{"/responses", "input", responses},
		{"/chat/completions", "messages", completions},
		{":streamGenerateContent", "contents", gemini},
		{":generateContent", "contents", geminiWhole},
	}
}

func (a api) read(from *http.Request, body string) Request {
	r := Request{Path: from.URL.Path, Header: from.Header.Clone(), Body: body}
	r.Key = cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	r.Model = cmp.Or(r.Get("model").Str, strings.TrimSuffix(path.Base(r.Path), a.suffix))
	// A chat offers tools, which newer OpenAI models are given inside the conversation.
	if r.wantsJSON() || !r.Get("tools.0").Exists() && !r.Get("input.#(tools).tools.0").Exists() {
		return r
	}
	for _, message := range r.Get(a.history).Array() {
		switch role := message.Get("role").Str; {
		case role == "tool":
			r.Results = append(r.Results, message.Get("content").Raw)
		case strings.HasSuffix(message.Get("type").Str, "_call_output"):
			r.Results = append(r.Results, message.Get("output").Raw)
		case role == "user":
			for _, part := range message.Get("[content,parts].0").Array() {
				r.readPart(part)
			}
		}
	}
	return r
}

func (r *Request) readPart(part gjson.Result) {
	if result := part.Get("functionResponse.response"); result.Exists() {
		r.Results = append(r.Results, result.Raw)
	} else if part.Get("type").Str == "tool_result" {
		r.Results = append(r.Results, part.Get("content").Raw)
	}
	text := cmp.Or(part.Str, part.Get("text").Str)
	if at := strings.LastIndex(text, cuePrefix); at >= 0 {
		r.Cue, r.Results = text[at:min(len(text), at+len(cuePrefix)+cueDigits)], nil
	}
}
