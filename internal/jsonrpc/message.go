// Package jsonrpc reads and writes JSON-RPC 2.0 messages as raw bytes.
//
// Every message that enters acpmux passes Members, so code behind it may rely
// on valid JSON with no repeated key and bounded nesting.
package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/acpmux/acpmux/protocol"
)

// Lenient is the option for all JSON that we read. JavaScript agents can split
// a surrogate pair between two chunks, which strict decoding would reject.
var Lenient = jsontext.AllowInvalidUTF8(true)

// Unmarshal decodes JSON. Keys are case-sensitive and may not repeat.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, Lenient) }

// Marshal encodes a value of one of our own types, which cannot fail.
func Marshal(value any) []byte {
	if data := marshalUsual(value); data != nil {
		return data
	}
	data, err := json.Marshal(value, Lenient, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return data
}

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports that invalid UTF-8 was replaced
	return dst
}

// String returns the text of a JSON string, or "" for any other value.
func String(value []byte) string {
	if protocol.Raw(value).Kind() != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, value) // as in AppendString
	return string(text)
}

type scanner struct {
	source  bytes.Buffer // the decoder reads a bytes.Buffer in place
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) reset(data []byte) *jsontext.Decoder {
	s.source = *bytes.NewBuffer(data)
	s.decoder.Reset(&s.source, Lenient)
	return &s.decoder
}

func (s *scanner) release() {
	s.reset(nil)
	scanners.Put(s)
}

// Members validates that data is one JSON object and calls visit with each
// key, unquoted, and its value, a slice of data. Visits may precede an error.
func Members(data []byte, visit func(key, value []byte)) error {
	s := scanners.Get().(*scanner)
	defer s.release()
	decoder := s.reset(data)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	next := func() ([]byte, error) {
		value, err := decoder.ReadValue()
		end := int(decoder.InputOffset())
		return data[end-len(value) : end : end], err
	}
	for decoder.PeekKind() == '"' {
		key, err := next()
		if err != nil {
			return err
		}
		value, err := next()
		if err != nil {
			return err
		}
		if bytes.IndexByte(key, '\\') >= 0 {
			visit([]byte(String(key)), value)
		} else {
			visit(key[1:len(key)-1], value)
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	if len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("text after the JSON object")
	}
	return nil
}

// CheckDepth refuses valid JSON that is nested deeper than protocol.MaxDepth.
func CheckDepth(data []byte) error { return CheckDepthWithin(data, 0) }

// CheckDepthWithin is CheckDepth for a message that acpmux has wrapped in up to that many levels of its own.
func CheckDepthWithin(data []byte, wrapping int) error {
	if len(data) <= 2*protocol.MaxDepth || bytes.Count(data, []byte{'{'})+bytes.Count(data, []byte{'['}) <= protocol.MaxDepth {
		return nil
	}
	s := scanners.Get().(*scanner)
	defer s.release()
	for decoder := s.reset(data); decoder.StackDepth() <= protocol.MaxDepth+wrapping; {
		if _, err := decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ErrTooDeep
}

// ErrTooDeep reports a message that is nested deeper than protocol.MaxDepth.
var ErrTooDeep = errors.New("nested more than 512 deep")

// Sanitize makes lines safe to pass on. Bytes that are not UTF-8 are replaced, and
// carriage returns, at which some readers would split a message, become spaces in place.
func Sanitize(lines []byte) []byte {
	blank(lines, '\r')
	if !utf8.Valid(lines) {
		return bytes.ToValidUTF8(lines, []byte("\uFFFD"))
	}
	return lines
}

// OneLine turns, in place, a message that is laid out on several lines into one.
func OneLine(message []byte) []byte {
	blank(message, '\n')
	return message
}

func blank(text []byte, c byte) {
	for i := bytes.IndexByte(text, c); i >= 0; i = bytes.IndexByte(text, c) {
		text[i], text = ' ', text[i:]
	}
}

// Message is a request, notification or response. Its fields are slices of the
// parsed line.
type Message struct {
	ID     protocol.Raw // nil in a notification
	Method string       // "" in a response
	Params protocol.Raw
	Result protocol.Raw
	Error  protocol.Raw
}

// Parse validates a message and splits it. On an error, ID is set if it was read.
func Parse(line []byte) (Message, error) {
	var m Message
	err := Members(line, func(key, value []byte) {
		switch string(key) {
		case "id":
			m.ID = value
		case "method":
			m.Method = String(value)
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			if value[0] != 'n' {
				m.Error = value
			}
		}
	})
	switch kind := m.ID.Kind(); {
	case m.ID != nil && kind != '"' && kind != '0' && kind != 'n':
		return Message{}, errors.New("id is not a string or a number")
	case err == nil && m.Method == "" && m.Result == nil && m.Error == nil:
		return m, errors.New("no method, result or error")
	}
	return m, err
}

const opening = `{"jsonrpc":"2.0"`

// AppendRequest appends a request, or a notification if id is nil, without a newline.
func AppendRequest(dst, id []byte, method string, params []byte) []byte {
	dst = append(dst, opening...)
	if id != nil {
		dst = append(append(dst, `,"id":`...), id...)
	}
	dst = AppendString(append(dst, `,"method":`...), method)
	return append(append(append(dst, `,"params":`...), params...), '}')
}

// AppendResult appends a successful response, without a newline.
func AppendResult(dst, id, result []byte) []byte {
	return appendResponse(dst, id, `,"result":`, result)
}

// AppendError appends a failed response, without a newline.
func AppendError(dst, id []byte, failure *protocol.Error) []byte {
	return appendResponse(dst, id, `,"error":`, Marshal(failure))
}

func appendResponse(dst, id []byte, key string, value []byte) []byte {
	if id == nil {
		id = []byte("null")
	}
	dst = append(append(dst, opening+`,"id":`...), id...)
	return append(append(append(dst, key...), value...), '}')
}
