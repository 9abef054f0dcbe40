package agents

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/acpmux/acpmux/e2e/rig"
)

// Schema returns a check of JSON against one definition in the ACP SDK's stable v1 schema.
func Schema(t testing.TB, definition string) func(data []byte) {
	t.Helper()
	return schemaOf(t, "v1", definition)
}

func schemaOf(t testing.TB, version, definition string) func(data []byte) {
	t.Helper()
	text, err := os.ReadFile(Installed(t, "agents", "node_modules", "@agentclientprotocol", "sdk", "schema", version, "schema.json"))
	rig.Check(t, err)
	var all jsonschema.Schema
	rig.Check(t, json.Unmarshal(text, &all))
	schema, err := (&jsonschema.Schema{Ref: "#/$defs/" + definition, Defs: all.Defs}).Resolve(nil)
	rig.Check(t, err)
	return func(data []byte) {
		t.Helper()
		var value any
		rig.Check(t, json.Unmarshal(data, &value))
		if err := schema.Validate(value); err != nil {
			t.Errorf("not an ACP %s %s: %s\n%s", version, definition, rig.Brief(string(data)), rig.Brief(err.Error()))
		}
	}
}
