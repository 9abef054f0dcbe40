package bridge

import (
	"testing"

	"github.com/acpmux/acpmux/protocol"
)

func TestWithMetaKeepsWhatTheClientSent(t *testing.T) {
	for params, want := range map[string]string{
		`{"a":[1, 2]}`:   `{"a":[1, 2],"_meta":{"acpmux":{"promptId":"ours"}}}`,
		`{"_meta":null}`: `{"_meta":{"acpmux":{"promptId":"ours"}}}`,
		`{"_meta":{"x":1,"acpmux":{"steer":true}}}`: `{"_meta":{"x":1,"acpmux":{"promptId":"ours","steer":true}}}`,
		`{"_meta":{"acpmux":{"promptId":"own"}}}`:   `{"_meta":{"acpmux":{"promptId":"own"}}}`,
		`{"_meta":{"acpmux":3}}`:                    `{"_meta":{"acpmux":3}}`,
		`[]`:                                        `[]`,
	} {
		if got := string(withMeta([]byte(params), protocol.PromptMeta{PromptID: "ours"})); got != want {
			t.Errorf("%s gives %s, want %s", params, got, want)
		}
	}
}
