package session

import (
	"reflect"
	"testing"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

func TestPromptIsEncodedWhole(t *testing.T) {
	if reflect.TypeFor[prompt]().NumField() != 2 {
		t.Error("encode must write the new field")
	}
	for _, once := range []bool{false, true} {
		p := &prompt{protocol.UserMessage{PromptID: "p", Prompt: protocol.Raw("[]")}, once}
		if got, want := string(encode(p)), string(jsonrpc.Marshal(p)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
