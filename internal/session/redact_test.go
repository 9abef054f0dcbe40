package session

import "testing"

func TestSecretSplitBetweenReads(t *testing.T) {
	r := redactor{[]byte("key-one-key"), []byte("one-key-two")}
	const text = "a key-one-key b one-key-two key"
	for cut := range len(text) {
		end := r.settled([]byte(text[:cut]))
		if got := string(r.hide([]byte(text[:end]))) + string(r.hide([]byte(text[end:]))); got != "a [secret] b [secret] key" {
			t.Errorf("cut at %d: %q", cut, got)
		}
	}
}
