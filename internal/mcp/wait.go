package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/protocol"
)

const (
	defaultWait = 50   // seconds: under the minute after which many MCP clients give up on a call
	maxWait     = 3600 // seconds
	// beat is how often a wait reports progress, which lets some clients wait for longer.
	beat = 10 * time.Second
	// maxReports is how many finishes share one result. The others stay unheard for the next.
	maxReports = 8
)

type waitArgs struct {
	Helpers []string `json:"helpers,omitempty" jsonschema:"Their names. Default: all of yours."`
	All     bool     `json:"all,omitempty" jsonschema:"Wait for every one, not the first."`
	Seconds int      `json:"seconds,omitempty" jsonschema:"How long to wait. Default 50. Give more, up to 3600, only if your tool calls may take that long."`
}

// finish is a helper that has ended turns since the event that the caller last heard of.
type finish struct {
	protocol.Summary
	heard uint64
}

func (s *server) wait(ctx context.Context, c call, in waitArgs) (string, error) {
	if in.Seconds < 0 || in.Seconds > maxWait {
		return "", protocol.Errorf(protocol.ReasonBadParams, "seconds must be from 1 to %d; for longer, call again", maxWait)
	}
	began := time.Now()
	deadline := began.Add(time.Duration(cmp.Or(in.Seconds, defaultWait)) * time.Second)
	for {
		finished, busy, err := s.look(ctx, c, in.Helpers)
		if err != nil {
			return "", err
		}
		left := time.Until(deadline)
		if over := len(busy) == 0 || left <= 0; over || (len(finished) > 0 && !in.All) {
			if reports, err := c.report(ctx, finished); err != nil || len(reports) > 0 || over {
				return summarise(reports, busy), err
			}
			continue // a call beside this one has reported them
		}
		params := protocol.WaitParams{Until: protocol.Until{protocol.UntilReady}, TimeoutMs: min(left, beat).Milliseconds() + 1}
		for _, helper := range busy {
			params.Sessions = append(params.Sessions, helper.SessionID)
		}
		if _, err := c.Wait(ctx, params); err != nil && protocol.ReasonOf(err) != protocol.ReasonNoSession {
			return "", err
		}
		if token := c.request.Params.GetProgressToken(); token != nil {
			_ = c.request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: time.Since(began).Seconds()})
		}
	}
}

// look sorts the named sessions, or else the caller's helpers, into those with news and those at work.
func (s *server) look(ctx context.Context, c call, names []string) (finished []finish, busy []protocol.Summary, err error) {
	var helpers []protocol.Summary
	if len(names) == 0 {
		if helpers, err = s.helpers(ctx, c); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		helper, err := client.Call(ctx, c.Client, protocol.Info, ref(name))
		if err != nil {
			return nil, nil, err
		}
		helpers = append(helpers, helper.Summary)
	}
	for _, helper := range helpers {
		if helper.Status.Busy() {
			busy = append(busy, helper)
		} else if helper.LastTurn != nil {
			mark, err := client.Call(ctx, c.Client, protocol.Heard, protocol.HeardParams{Ref: ref(helper.SessionID)})
			if err != nil {
				return nil, nil, err
			} else if mark.Seq < helper.LastTurn.EndSeq {
				finished = append(finished, finish{helper, mark.Seq})
			}
		}
	}
	return finished, busy, nil
}

// report gives the replies and only then moves the daemon's marks, so that a
// call that fails or is given up on loses no finish.
func (c call) report(ctx context.Context, finished []finish) (reports []string, err error) {
	told := finished[:min(len(finished), maxReports)]
	texts := make([]string, len(told))
	for i, f := range told {
		if texts[i], err = c.excerpt(ctx, span{session: f.Summary, after: f.heard, before: f.LastTurn.EndSeq, limit: maxText / len(told)}); err != nil {
			return nil, err
		}
	}
	for i, f := range told {
		end := f.LastTurn.EndSeq
		// If the mark cannot be moved, hearing twice is better than never.
		if mark, _ := client.Call(ctx, c.Client, protocol.Heard, protocol.HeardParams{Ref: ref(f.SessionID), Seq: end}); mark.Seq < end {
			reports = append(reports, f.Name+" "+state(f.Summary)+".\n"+texts[i])
		}
	}
	if rest := len(finished) - len(told); rest > 0 {
		reports = append(reports, fmt.Sprintf("%d more have finished. Call wait_for_helpers again for their replies.", rest))
	}
	return reports, nil
}

func summarise(reports []string, busy []protocol.Summary) string {
	for _, helper := range busy {
		reports = append(reports, helper.Name+" "+state(helper)+".")
	}
	if len(busy) > 0 {
		reports = append(reports, "Call wait_for_helpers again to go on waiting.")
	}
	return cmp.Or(strings.Join(reports, "\n\n"), "No helper is at work, and there is nothing new to report. read_helper shows earlier replies.")
}
