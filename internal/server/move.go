package server

import (
	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/internal/transfer"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) move(r *request, p protocol.MoveParams) (none protocol.MoveResult, err error) {
	if err := config.CheckPolicy(p.Start.Policy); err != nil {
		return none, err
	}
	at, err := r.settle(p.Name)
	if err == nil && p.To != protocol.Here {
		p.Start.Policy, err = authority.FarPolicy(r.caller, r.self, p.Start.Policy, s.Config.Current().PermissionPolicy)
	}
	if err != nil {
		return none, err
	}
	order := transfer.Order{MoveParams: p, SessionID: at.farID, Receiver: s.receiver(r, p.Start.Env)}
	order.Progress = func(text string) { r.conn.notify(protocol.NotifyMoving, protocol.Text{Text: text}) }
	if at.far != nil {
		order.From = at.far.Name()
	} else {
		order.SessionID = at.target.ID()
	}
	return s.moves.Move(r.ctx, order)
}

func (s *Server) receiver(r *request, env map[string]string) transfer.Receiver {
	return transfer.Receiver{
		Env: func() (map[string]string, error) { return s.environment(r, env) },
		Grant: func(spec session.Spec) (session.Spec, error) {
			spec.Env = env
			return s.grant(r, spec)
		},
	}
}

func (s *Server) transferDescribe(r *request, _ protocol.Ref) (protocol.Leaving, error) {
	return s.moves.Describe(r.ctx, r.target)
}

func (s *Server) transferPack(r *request, p protocol.PackParams) (protocol.Parcel, error) {
	return s.moves.Pack(r.ctx, r.target, p)
}

func (s *Server) transferRead(_ *request, p protocol.ReadParcelParams) (protocol.ParcelPart, error) {
	return s.moves.Read(p)
}

func (s *Server) transferSettle(r *request, p protocol.SettleParams) (protocol.Empty, error) {
	return protocol.Empty{}, s.moves.Settle(r.target, p)
}

func (s *Server) transferReceive(r *request, p protocol.ReceiveParams) (protocol.Landing, error) {
	return s.moves.Receive(r.ctx, s.receiver(r, nil), p)
}

func (s *Server) transferFinish(r *request, p protocol.FinishParams) (protocol.MoveResult, error) {
	return s.moves.Finish(r.ctx, s.receiver(r, nil), p)
}
