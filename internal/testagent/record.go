package testagent

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Kinds of Entry, each with what its Text holds.
const (
	KindStart      = "start"      // the params of initialize
	KindOpen       = "open"       // "new", "load", "resume" or "fork"
	KindMCP        = "mcp"        // the mcpServers that came with an open
	KindSetting    = "setting"    // "NAME=VALUE"
	KindPrompt     = "prompt"     // its text blocks, joined by newlines
	KindCancel     = "cancel"     // nothing
	KindAnswer     = "answer"     // "TARGET: OPTION" or "TARGET: cancelled"; "question: " and what was said
	KindChunks     = "chunks"     // how many a chunks step sent
	KindChild      = "child"      // a process id
	KindUnexpected = "unexpected" // a malformed line, a second answer or a prompt during a turn
)

// Entry is one thing that an agent received or did.
type Entry struct {
	PID     int    `json:"pid"`
	Session string `json:"session"` // acpmux's id, from the environment
	Kind    string `json:"kind"`
	Text    string `json:"text"`
}

const recordFile = "record.ndjson"

// ReadRecord returns the entries of all agents that were given dir, oldest first.
func ReadRecord(dir string) ([]Entry, error) {
	entries, err := readLines[Entry](filepath.Join(dir, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (a *agent) record(kind, text string) {
	a.store(recordFile, Entry{a.pid, a.owner, kind, text})
}

// store appends values to a file in one write, as several agents may share it.
func (a *agent) store(name string, values ...any) {
	if a.Dir == "" {
		return
	}
	var lines []byte
	for _, value := range values {
		lines = append(append(lines, jsonrpc.Marshal(value)...), '\n')
	}
	file, err := os.OpenFile(filepath.Join(a.Dir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err == nil {
		_, err = file.Write(lines)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		panic(err) // a record with a hole in it would prove nothing
	}
}

func readLines[T any](path string) ([]T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var values []T
	// A last line with no newline is still being written.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var value T
		if err := jsonrpc.Unmarshal(line, &value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// exchange is one finished turn of a stored conversation.
type exchange struct {
	Prompt string `json:"prompt"`
	Reply  string `json:"reply"`
}

func (a *agent) readHistory(id string) ([]exchange, *protocol.Error) {
	if exists(a.FailLoad) {
		return nil, refusal(protocol.CodeInternal, "the conversation store is locked")
	}
	history, err := readLines[exchange](filepath.Join(a.Dir, id))
	if err != nil {
		return nil, refusal(protocol.CodeNotFound, "no conversation "+id)
	}
	return history, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
