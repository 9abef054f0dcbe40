package policy

import (
	"fmt"
	"math"
	"slices"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// CheckAnswersShape is the check that every hop makes, without knowing the question.
func CheckAnswersShape(answers protocol.Raw) error {
	switch {
	case len(answers) > protocol.MaxAnswers:
		return protocol.Errorf(protocol.ReasonBadAnswers, "the answers are over the limit of %d KiB", protocol.MaxAnswers>>10)
	case answers.Kind() != '{':
		return protocol.Errorf(protocol.ReasonBadAnswers, "the answers must be a JSON object")
	}
	return nil
}

// CheckAnswers refuses answers that do not fit a question.
func CheckAnswers(q *protocol.Question, answers protocol.Raw) error {
	if err := CheckAnswersShape(answers); err != nil {
		return err
	}
	var given map[string]any
	if err := jsonrpc.Unmarshal(answers, &given); err != nil {
		return protocol.Errorf(protocol.ReasonBadAnswers, "read the answers: %v", err)
	}
	var keys []string
	for _, field := range q.Fields {
		keys = append(keys, field.Key)
	}
	for key := range given {
		if !slices.Contains(keys, key) {
			return protocol.Errorf(protocol.ReasonBadAnswers, "the question has no field %q; it has %q", key, keys)
		}
	}
	for _, field := range q.Fields {
		value, ok := given[field.Key]
		if !ok && field.Required {
			return protocol.Errorf(protocol.ReasonBadAnswers, "%q needs an answer", field.Key)
		} else if want := misfit(field, value); ok && want != "" {
			return protocol.Errorf(protocol.ReasonBadAnswers, "the answer to %q must be %s", field.Key, want)
		}
	}
	return nil
}

// misfit says what a field takes, or "" if value is that.
func misfit(field protocol.Field, value any) string {
	var choices []string
	for _, choice := range field.Choices {
		choices = append(choices, choice.Value)
	}
	open := len(choices) == 0 || field.AllowOther
	offered := func(value any) bool {
		text, ok := value.(string)
		return ok && (open || slices.Contains(choices, text))
	}
	want := "a string"
	if !open {
		want = fmt.Sprintf("one of %q", choices)
	}
	var fits bool
	switch number, isNumber := value.(float64); field.Type {
	case protocol.FieldBoolean:
		_, fits = value.(bool)
		want = "true or false"
	case protocol.FieldNumber:
		fits, want = isNumber, "a number"
	case protocol.FieldInteger:
		fits, want = isNumber && number == math.Trunc(number), "a whole number"
	case protocol.FieldArray:
		items, isArray := value.([]any)
		fits = isArray && !slices.ContainsFunc(items, func(item any) bool { return !offered(item) })
		// Free text stands in for the whole list, as when Claude's form joins the choices.
		fits, want = fits || (field.AllowOther && offered(value)), "an array, each item "+want
	default:
		fits = offered(value)
	}
	if fits {
		return ""
	}
	return want
}
