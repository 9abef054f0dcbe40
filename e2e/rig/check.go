package rig

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/acpmux/acpmux/protocol"
)

// Patience bounds every wait. Only a failing test reaches it.
const Patience = 30 * time.Second

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is deeply equal to want.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	a, b := fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(0, same-200)
	t.Fatalf("from byte %d:\n got %s\nwant %s", from, Brief(a[from:]), Brief(b[from:]))
}

// Contains fails the test unless text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from: %s", part, Brief(text))
		}
	}
}

// Lacks fails the test if text has any of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Fatalf("%q should not be in: %s", part, Brief(text[max(0, at-300):]))
		}
	}
}

// Refused fails the test unless err has that reason and its message all the parts.
func Refused(t testing.TB, err error, reason protocol.Reason, parts ...string) {
	t.Helper()
	if got := protocol.ReasonOf(err); got != reason {
		t.Fatalf("got %q (%v), want a refusal with %q", got, err, reason)
	}
	Contains(t, err.Error(), parts...)
}

// Eventually waits for a state that no event announces, such as a process ending.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func poll(holds func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Brief shortens text for a failure message.
func Brief(text string) string {
	const limit = 1500
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%d bytes)", text[:limit], len(text))
}
