package acp

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
)

// diffPaths lists every file that the diffs among a tool call's content touch.
func diffPaths(content []gjson.Result) (paths []string) {
	for _, item := range content {
		if item.Get("type").Str != "diff" {
			continue
		}
		for _, change := range append(item.Get("changes").Array(), item) {
			for _, key := range []string{"oldPath", "path"} {
				if path := change.Get(key).Str; path != "" {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// v1Diffs converts a v2 diff, a list of changes with a git patch, to v1's pairs
// of old and new text, one for each hunk. What those cannot say becomes text.
func v1Diffs(diff gjson.Result) (content []any) {
	files := parsePatch(diff.Get("patch.text").Str)
	changes := diff.Get("changes").Array()
	for _, change := range changes {
		operation, path := change.Get("operation").Str, change.Get("path").Str
		var hunks []hunk
		for _, file := range files {
			if len(changes) == 1 || file.names(path) {
				hunks = append(hunks, file.hunks...)
			}
		}
		if from := change.Get("oldPath").Str; from != "" {
			content = append(content, harness.ToolText(operation+" "+from+" to "+path))
		} else if len(hunks) == 0 || operation == "delete" {
			content = append(content, harness.ToolText(operation+" "+path))
		}
		for _, h := range hunks {
			pair := harness.Object{"type": "diff", "path": path, "newText": string(h.after)}
			if operation != "add" {
				pair["oldText"] = string(h.before)
			}
			content = append(content, pair)
		}
	}
	return content
}

type hunk struct{ before, after []byte }

type filePatch struct {
	paths []string // as its "---" and "+++" lines give them
	hunks []hunk
}

// names reports whether the patch is for path, which it may give relative to a repository.
func (f filePatch) names(path string) bool {
	for _, name := range f.paths {
		if name == path || (strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/")) && strings.HasSuffix(path, "/"+strings.TrimLeft(name[2:], "/")) {
			return true
		}
	}
	return false
}

func parsePatch(patch string) (files []filePatch) {
	var last byte // the mark of the previous line
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "diff --git ") || files == nil {
			files = append(files, filePatch{})
		}
		file := &files[len(files)-1]
		switch {
		case strings.HasPrefix(line, "@@"):
			file.hunks = append(file.hunks, hunk{})
		case len(file.hunks) > 0:
			file.hunks[len(file.hunks)-1].add(line, last)
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			file.paths = append(file.paths, strings.Trim(line[4:], "\"\t\n"))
		}
		last = line[0]
	}
	return files
}

func (h *hunk) add(line string, last byte) {
	for mark, side := range map[byte]*[]byte{'-': &h.before, '+': &h.after} {
		switch {
		case line[0] == mark || line[0] == ' ':
			*side = append(*side, line[1:]...)
		case line[0] == '\\' && (last == mark || last == ' ') && len(*side) > 0: // "\ No newline at end of file"
			*side = (*side)[:len(*side)-1]
		}
	}
}
