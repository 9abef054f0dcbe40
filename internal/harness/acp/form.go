package acp

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

func (d *Driver) askForm(id protocol.Raw, params gjson.Result) {
	question, err := harness.Form(params.Get("message").Str, params.Get("requestedSchema"))
	if params.Get("mode").Str != "form" {
		err = errors.New("acpmux shows only elicitations of the mode \"form\"")
	}
	if err != nil {
		d.host.Warn("the agent asked a question that cannot be shown: " + err.Error())
		d.Reply(id, nil, protocol.Errorf(protocol.ReasonBadParams, "%v", err))
		return
	}
	ref := asked{ID: id, Form: true}
	question.Fields, ref.Other = d.joinOther(question.Fields)
	toolCallID := params.Get("toolCallId").Str
	if toolCallID == "" {
		toolCallID = "request-" + strings.Trim(string(id), `"`)
	}
	d.host.Ask(string(id), jsonrpc.Marshal(ref), harness.AskQuestion(toolCallID, question))
}

// joinOther folds each "Other" box into the field that it belongs to, and also returns those fields.
func (d *Driver) joinOther(fields []protocol.Field) (all, joined []protocol.Field) {
	for _, field := range fields {
		key, isOther := strings.CutSuffix(field.Key, d.dialect.OtherSuffix)
		owner := slices.IndexFunc(all, func(f protocol.Field) bool { return f.Key == key && len(f.Choices) > 0 })
		if !isOther || owner < 0 || field.Required {
			all = append(all, field)
			continue
		}
		all[owner].AllowOther = true
		joined = append(joined, all[owner])
	}
	return all, joined
}

// splitOther moves free text back into the boxes that joinOther folded away.
func (d *Driver) splitOther(answers protocol.Raw, joined []protocol.Field) protocol.Raw {
	if len(joined) == 0 {
		return answers
	}
	given := gjson.ParseBytes(answers)
	values, split := given.Map(), harness.Fields(given)
	for _, field := range joined {
		var chosen, other []string
		for _, value := range values[field.Key].Array() {
			if slices.ContainsFunc(field.Choices, func(c protocol.Choice) bool { return c.Value == value.Str }) {
				chosen = append(chosen, value.Str)
			} else {
				other = append(other, value.String())
			}
		}
		if len(other) == 0 {
			continue
		}
		split[field.Key+d.dialect.OtherSuffix] = strings.Join(other, ", ")
		if split[field.Key] = chosen; field.Type != protocol.FieldArray {
			delete(split, field.Key)
		}
	}
	return jsonrpc.Marshal(split)
}
