package service

import (
	"cmp"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/records"
)

type (
	accountPath struct {
		Account string `path:"account"`
	}
	accountBody[T any] struct {
		Account string `path:"account"`
		Body    T
	}
	tokenPath struct {
		Account string `path:"account"`
		ID      string `path:"id"`
	}
)

func (s *Service) accountRoutes(a huma.API) {
	answer(a, "GET /api/me", "me", "Describe the signed-in account", s.me)
	answer(a, "GET /api/accounts", "list-accounts", "List accounts (admin)", s.accounts)
	answer(a, "POST /api/accounts", "create-account", "Create an account (admin)", s.createAccount)
	answer(a, "PATCH /api/accounts/{account}", "set-quota", "Change an account's quota (admin)", s.setQuota)
	withdraw(s, a, "DELETE /api/accounts/{account}", "remove-account", "Remove an account, and leave its personal VMs with no owner (admin)", s.removeAccount)
	answer(a, "GET /api/accounts/{account}/tokens", "list-tokens", "List an account's tokens", s.tokens)
	answer(a, "POST /api/accounts/{account}/tokens", "create-token", "Create a token", s.createToken)
	withdraw(s, a, "DELETE /api/accounts/{account}/tokens/{id}", "revoke-token", "Revoke a token, and cut its links", s.revokeToken)
}

func (s *Service) me(_ context.Context, c records.Caller, _ *nothing) (api.Account, error) {
	return c.Account, nil
}

func (s *Service) accounts(ctx context.Context, c records.Caller, _ *nothing) ([]api.Account, error) {
	if !c.Admin {
		return nil, errAdminOnly
	}
	return s.DB.Accounts(ctx)
}

func (s *Service) createAccount(ctx context.Context, c records.Caller, in *struct{ Body api.NewAccount }) (api.Account, error) {
	if !c.Admin {
		return api.Account{}, errAdminOnly
	}
	a, err := s.DB.AddAccount(ctx, api.Account{Name: in.Body.Name, Admin: in.Body.Admin, MaxVMs: *cmp.Or(in.Body.MaxVMs, &s.MaxVMs)})
	return a, when(err, records.ErrConflict, huma.Error409Conflict("there is already an account named "+in.Body.Name))
}

func (s *Service) setQuota(ctx context.Context, c records.Caller, in *accountBody[api.Quota]) (api.Account, error) {
	if !c.Admin {
		return api.Account{}, errAdminOnly
	}
	a, err := s.anyAccount(ctx, in.Account)
	if a.MaxVMs = in.Body.MaxVMs; err != nil {
		return a, err
	}
	return a, s.DB.SetQuota(ctx, a.ID, a.MaxVMs)
}

func (s *Service) removeAccount(ctx context.Context, c records.Caller, in *accountPath) error {
	if !c.Admin {
		return errAdminOnly
	} else if in.Account == c.Name {
		return huma.Error409Conflict("an admin cannot remove their own account; ask another admin")
	}
	a, err := s.anyAccount(ctx, in.Account)
	if err != nil {
		return err
	}
	s.roster.Lock()
	defer s.roster.Unlock()
	teams, err := s.DB.Teams(ctx, a.ID)
	for _, team := range teams {
		err = cmp.Or(err, keepsAdmin(team, a.Name))
	}
	if err != nil {
		return err
	}
	return s.DB.RemoveAccount(ctx, a.ID)
}

func (s *Service) tokens(ctx context.Context, c records.Caller, in *accountPath) ([]api.Token, error) {
	a, err := s.account(ctx, c, in.Account)
	if err != nil {
		return nil, err
	}
	return s.DB.Tokens(ctx, a.ID)
}

func (s *Service) createToken(ctx context.Context, c records.Caller, in *accountBody[api.Named]) (api.Token, error) {
	a, err := s.account(ctx, c, in.Account)
	if err != nil {
		return api.Token{}, err
	}
	return s.DB.AddToken(ctx, a.ID, in.Body.Name)
}

func (s *Service) revokeToken(ctx context.Context, c records.Caller, in *tokenPath) error {
	a, err := s.account(ctx, c, in.Account)
	if err != nil {
		return err
	}
	return when(s.DB.RemoveToken(ctx, a.ID, in.ID), records.ErrNotFound, huma.Error404NotFound("the account has no token with that id"))
}
