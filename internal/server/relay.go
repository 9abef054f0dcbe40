package server

import (
	"cmp"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/feed"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/policy"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

// relay is how a method reaches a host unless its row has another way.
func relay[P, R any](_ *Server, r *request, _ P) (result R, err error) {
	err = r.far.Call(r.ctx, r.outbound(r.params), &result)
	return result, err
}

func (s *Server) relayRespond(r *request, p protocol.RespondParams) (protocol.Decision, error) {
	if p.Answers != nil {
		if err := policy.CheckAnswersShape(p.Answers); err != nil {
			return protocol.Decision{}, err
		}
	}
	return relay[protocol.RespondParams, protocol.Decision](s, r, p)
}

func (s *Server) relayVMHost(r *request, p protocol.VMHostParams) (result protocol.VMHostResult, err error) {
	p.Name = ""
	err = r.far.Call(r.ctx, r.outbound(jsonrpc.Marshal(p)), &result)
	return result, err
}

func (s *Server) relayHarnesses(r *request, p protocol.HarnessParams) (result protocol.HarnessResult, err error) {
	p.Env = nil // it is this machine's
	err = r.far.Call(r.ctx, r.outbound(jsonrpc.Marshal(p)), &result)
	return result, err
}

// startParams are those of a start as its host gets them. Presets and the default
// policy are this machine's to fill in, and its environment stays here.
func (s *Server) startParams(r *request, start protocol.Start) (_ protocol.Raw, err error) {
	if start.Policy, err = authority.FarPolicy(r.caller, r.self, start.Policy, s.Config.Current().PermissionPolicy); err != nil {
		return nil, err
	}
	meta, params := jsonrpc.Changes{"env": nil, "preset": nil}, jsonrpc.Changes{}
	for key, value := range map[string]string{"harness": start.Harness, "mode": start.Mode, "model": start.Model, "effort": start.Effort, "policy": string(start.Policy)} {
		if value != "" {
			meta[key] = jsonrpc.AppendString(nil, value)
		}
	}
	if !r.caller.Owner() && jsonrpc.Member(r.params, "mcpServers") != nil {
		params["mcpServers"] = []byte("[]")
	}
	return jsonrpc.WithMeta(r.params, params, meta), nil
}

func (s *Server) relayStart(r *request, start protocol.Start, result any) error {
	start, err := s.withPreset(start)
	if err = cmp.Or(err, config.CheckLogin(start.Login)); err != nil {
		return err
	}
	fresh := r.farID == "" // and not a fork
	if fresh && authority.Asks(r.caller, r.self) {
		if r.far.Cloud() {
			_ = r.far.Connect(r.ctx) // to learn whose it is; one that is down needs an ask anyway
		}
		if r.far.Boundary() || (r.far.Cloud() && !r.far.Info().Connected) {
			return s.askForChat(r, jsonrpc.String(jsonrpc.Member(r.params, "cwd")), start, result)
		}
	}
	params, err := s.startParams(r, start)
	if err != nil {
		return err
	}
	wish := loginWish{start, r.actor(), r.caller.Present(), func() (map[string]string, error) { return s.environment(r, start.Env) }}
	if forked, ok := r.far.Session(r.farID); ok {
		wish.Harness = cmp.Or(wish.Harness, forked.Harness)
	}
	if r.caller.Present() {
		return s.startOn(r.ctx, r.far, r.outbound(params), wish, result, r.tell)
	}
	return s.sendStart(r.ctx, r.far, r.outbound(params), wish, result)
}

func (s *Server) relayAndJoin(r *request, start protocol.Start) (result protocol.SessionResult, err error) {
	if err := s.relayStart(r, start, &result); err != nil {
		return result, err
	}
	seen := &protocol.Detail{Summary: result.Meta.Acpmux, Modes: result.Modes, ConfigOptions: result.ConfigOptions}
	if seen.PendingPermissions+seen.HelperPermissions > 0 { // it was there already
		if *seen, err = ask(r, r.far, protocol.Info, protocol.Ref{SessionID: result.SessionID}); err != nil {
			return result, err
		}
	}
	joined, err := r.join(r.far.At(result.SessionID, seen), nil)
	joined.Meta.Acpmux.Login = result.Meta.Acpmux.Login
	return joined, err
}

func (s *Server) relayNew(r *request, p protocol.NewParams) (protocol.SessionResult, error) {
	return s.relayAndJoin(r, p.Meta.Acpmux)
}

func (s *Server) relayFork(r *request, p protocol.ForkParams) (protocol.SessionResult, error) {
	return s.relayAndJoin(r, p.Meta.Acpmux)
}

func (s *Server) relayAgentStart(r *request, p protocol.AgentStartParams) (result protocol.Summary, err error) {
	start := p.Meta.Acpmux
	start.Harness, start.Model = cmp.Or(p.Harness, start.Harness), cmp.Or(p.Model, start.Model)
	err = s.relayStart(r, start, &result)
	return result, err
}

func unreachable(err error) bool {
	reason := protocol.ReasonOf(err)
	return reason == protocol.ReasonUnreachable || reason == protocol.ReasonLost
}

// lastKnown stands in for the host's answer while it is down.
func (r *request) lastKnown() (d protocol.Detail, down bool) {
	d.Summary, _ = r.far.Session(r.farID)
	d.ConfigOptions = protocol.Raw("[]")
	return d, r.far.Down()
}

func (s *Server) relayInfo(r *request, p protocol.Ref) (protocol.Detail, error) {
	d, down := r.lastKnown()
	if down {
		return d, nil
	}
	d, err := relay[protocol.Ref, protocol.Detail](s, r, p)
	if unreachable(err) {
		d, _ = r.lastKnown()
		err = nil
	}
	return d, err
}

func (s *Server) relayLoad(r *request, p protocol.LoadParams) (protocol.SessionResult, error) {
	p.Meta.Acpmux.AfterSeq = new(uint64(0))
	return s.relayResume(r, p)
}

// relayResume sends only a read, since joining a session starts no agent.
func (s *Server) relayResume(r *request, p protocol.LoadParams) (protocol.SessionResult, error) {
	page, err := r.farPage(protocol.EventsParams{AfterSeq: p.Meta.Acpmux.AfterSeq, Limit: new(0)}, r.name == string(protocol.SessionResume))
	if err != nil {
		return protocol.SessionResult{}, err
	}
	return r.join(r.far.At(r.farID, &page.Session), p.Meta.Acpmux.AfterSeq)
}

// farPage reads a page from the host. A patient client wants no events yet, so it can wait for a host that is down.
func (r *request) farPage(p protocol.EventsParams, patient bool) (page protocol.EventsResult, err error) {
	if p.SessionID = r.farID; !patient || !r.far.Down() {
		if page, err = ask(r, r.far, protocol.Events, p); !patient || !unreachable(err) {
			return page, err
		}
	}
	page.Session, _ = r.lastKnown()
	if p.AfterSeq != nil {
		page.Session.LastSeq = *p.AfterSeq
	}
	page.LastSeq = page.Session.LastSeq
	return page, nil
}

func (s *Server) relayAttach(r *request, p protocol.EventsParams) (protocol.EventsResult, error) {
	page, err := r.farPage(p, p.Limit != nil && *p.Limit == 0)
	if err != nil {
		return page, err
	}
	cursor := page.LastSeq
	if p.AfterSeq != nil && len(page.Events) > 0 && page.HasMore {
		cursor = page.Events[len(page.Events)-1].Seq
	} else if p.AfterSeq != nil && *cmp.Or(p.Limit, new(1)) == 0 {
		cursor = *p.AfterSeq
	}
	return r.stream(r.far.At(r.farID, &page.Session), p, page, cursor)
}

func (s *Server) relayDetach(r *request, _ protocol.Ref) (protocol.Empty, error) {
	r.conn.detach(r.far.At(r.farID, nil))
	return protocol.Empty{}, nil
}

func (s *Server) relayClose(r *request, p protocol.Ref) (protocol.Empty, error) {
	// session/close would end the link's own stream too, which other clients may be following.
	stop := r.outbound([]byte("{}"))
	stop.Method = string(protocol.Kill)
	if err := r.far.Call(r.ctx, stop, new(protocol.Summary)); err != nil {
		return protocol.Empty{}, err
	}
	return s.relayDetach(r, p)
}

func (s *Server) relayPrompt(r *request, p protocol.PromptParams) (protocol.PromptResult, error) {
	if err := session.CheckPrompt(p.Prompt); err != nil {
		return protocol.PromptResult{}, err
	}
	target := r.far.At(r.farID, nil)
	return r.runPrompt(target, p, func(by feed.Prompter) (string, error) {
		return target.Prompt(r.outbound(r.params), p.Meta.Acpmux.PromptID, r.actor(), by)
	})
}

func (s *Server) relayCancel(r *request, p protocol.CancelParams) (protocol.Empty, error) {
	if waited, err := r.far.At(r.farID, nil).Cancel(p.Meta.Acpmux.PromptID); waited {
		return protocol.Empty{}, err
	} else if err := r.keep(nil); err != nil {
		return protocol.Empty{}, err
	}
	// Sent at once, so that it cannot land on a prompt that the client sends next.
	return protocol.Empty{}, cmp.Or(r.far.Send(r.outbound(r.params), func(err error) { r.finish(protocol.Empty{}, err) }), errLater)
}
