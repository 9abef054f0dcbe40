package claude

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// modes leaves out bypassPermissions, which needs a flag at start. The
// approve-all policy does the same and keeps a record.
func modes() []protocol.Mode {
	return []protocol.Mode{
		{ID: "default", Name: "Ask", Description: "Asks before edits and commands"},
		{ID: "plan", Name: "Plan", Description: "Plans first, and asks to go ahead"},
		{ID: "acceptEdits", Name: "Accept edits", Description: "Edits files without asking"},
		{ID: "auto", Name: "Auto", Description: "A model decides what may run"},
		{ID: "dontAsk", Name: "Never ask", Description: "Denies what its own settings do not allow"},
	}
}

// applied returns the model and effort in force. A Claude that cannot say gives nothing.
func (d *Driver) applied(ctx context.Context) (gjson.Result, error) {
	settings, err := d.call(ctx, subtypeSettings, harness.Object{})
	if protocol.ReasonOf(err) == protocol.ReasonAgentError {
		err = nil
	}
	return settings.Get("applied"), err
}

// options makes config options from the answers to initialize and get_settings.
func options(hello, applied gjson.Result) protocol.Raw {
	var models, efforts []protocol.Mode
	current := cmp.Or(applied.Get("model").Str, "default")
	for _, m := range hello.Get("models").Array() {
		models = append(models, protocol.Mode{ID: m.Get("value").Str, Name: m.Get("displayName").Str, Description: m.Get("description").Str})
		if m.Get("resolvedModel").Str == current {
			current = m.Get("value").Str
		}
		for _, level := range m.Get("supportedEffortLevels").Array() {
			if choice := (protocol.Mode{ID: level.Str}); !slices.Contains(efforts, choice) {
				efforts = append(efforts, choice)
			}
		}
	}
	return jsonrpc.Marshal([]harness.Object{
		harness.Select(harness.SettingMode, "Mode", harness.SettingMode, cmp.Or(hello.Get("current_permission_mode").Str, "default"), modes()),
		harness.Select(harness.SettingModel, "Model", harness.SettingModel, current, models),
		harness.Select(harness.SettingEffort, "Effort", harness.CategoryEffort, cmp.Or(applied.Get("effort").Str, defaultEffort), efforts),
	})
}

const (
	defaultEffort   = "default" // stands in for a model that has no effort levels
	subtypeSettings = "get_settings"
)

// Set changes the mode, model or effort.
func (d *Driver) Set(ctx context.Context, setting harness.Setting) error {
	var option harness.Option
	var found bool
	if err := d.host.Do(func() { option, found = harness.FindOption(d.host.Controls().ConfigOptions, setting.Name) }); err != nil {
		return err
	}
	value := cmp.Or(jsonrpc.String(setting.Value), string(setting.Value))
	offered := harness.Offers(option.Choices, value)
	var err error
	switch {
	case !found:
		return harness.NoSetting(setting.Name)
	case option.ID == harness.SettingModel: // Claude also takes a model's full name, and checks it
		_, err = d.call(ctx, "set_model", harness.Object{"model": value})
	case !offered:
		return harness.BadChoice(setting.Name, value, option.Choices)
	case option.ID == harness.SettingMode:
		_, err = d.call(ctx, "set_permission_mode", harness.Object{"mode": value})
	default:
		_, err = d.call(ctx, "apply_flag_settings", harness.Object{"settings": harness.Object{"effortLevel": value}})
	}
	switch refused := protocol.ReasonOf(err) == protocol.ReasonAgentError; {
	case refused && !offered:
		return protocol.Errorf(protocol.ReasonSetting, "%v (Claude Code said: %v)", harness.BadChoice(setting.Name, value, option.Choices), err)
	case refused:
		return protocol.Errorf(protocol.ReasonSetting, "Claude Code refused %s %q: %v", setting.Name, value, err)
	case err != nil || option.ID == harness.SettingMode: // a mode is shown as Claude reports it, in order
		return err
	}
	return d.host.Do(func() { d.show(option.ID, value) })
}

func (d *Driver) showMode(mode string) { d.show(harness.SettingMode, mode) }

// show reports a setting's value, if it is a new one.
func (d *Driver) show(id, value string) {
	all := d.host.Controls().ConfigOptions
	if option, found := harness.FindOption(all, id); found && option.Current != value {
		harness.ShowOptions(d.host, harness.WithValue(all, id, value))
	}
}
