package jsonrpc

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// readAll gives each line, and "!" for one that is too long.
func readAll(t *testing.T, r *Reader) (lines []string) {
	for {
		switch line, err := r.Next(); {
		case errors.Is(err, io.EOF):
			return lines
		case errors.Is(err, ErrTooLong):
			lines = append(lines, "!")
		case err != nil:
			t.Fatal(err)
		default:
			lines = append(lines, string(line))
		}
	}
}

func TestReader(t *testing.T) {
	const limit = 3 * smallBuffer
	full := strings.Repeat("x", limit)
	for name, test := range map[string]struct {
		input string
		want  []string
	}{
		"blank lines and CRLF":       {"\n a \r\n\r\n\t\nb\n", []string{"a", "b"}},
		"no last newline":            {"a\nb", []string{"a", "b"}},
		"at the limit":               {full + "\n" + full + "\r\n" + full, []string{full, full, full}},
		"one byte over":              {"a\n" + full + "x\nb\n", []string{"a", "!", "b"}},
		"far over, reported once":    {strings.Repeat(full, 50) + "\nb\n", []string{"!", "b"}},
		"over, and never terminated": {"a\n" + full + full, []string{"a", "!"}},
	} {
		for how, split := range map[string]func(io.Reader) io.Reader{"bytewise": iotest.OneByteReader, "in halves": iotest.HalfReader, "with EOF": iotest.DataErrReader} {
			if got := readAll(t, NewReader(split(strings.NewReader(test.input)), limit)); !slices.Equal(got, test.want) {
				t.Errorf("%s, %s: got %.10q, want %.10q", name, how, got, test.want)
			}
		}
	}
}

func TestReaderMemory(t *testing.T) {
	const limit = 1 << 20
	large := strings.Repeat("x", limit)
	r := NewReader(io.MultiReader(strings.NewReader(strings.Repeat(large, 8)+"\n"+large+"\n"), strings.NewReader("small\n")), limit)
	for _, want := range []struct{ line, buffer int }{{0, limit + busyBuffer}, {limit, limit + busyBuffer}, {5, smallBuffer}} {
		if line, _ := r.Next(); len(line) != want.line || cap(r.buf) > want.buffer {
			t.Errorf("a line of %d bytes in a buffer of %d, want %+v", len(line), cap(r.buf), want)
		}
	}
}

// Callers put off a flush while Buffered is true, so it must mean that Next will not wait.
func TestBuffered(t *testing.T) {
	for rest, want := range map[string]bool{"": false, "b": false, "b\n": true, "\n": false, "\r \nb": false, "\nb\n": true} {
		r := NewReader(strings.NewReader("a\n"+rest), 100)
		if _, err := r.Next(); err != nil || r.Buffered() != want {
			t.Errorf("before %q: Buffered is %v (%v)", rest, r.Buffered(), err)
		}
	}
}
