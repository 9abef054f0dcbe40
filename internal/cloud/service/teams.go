package service

import (
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/records"
)

type (
	teamPath struct {
		Team string `path:"team"`
	}
	memberPath struct {
		Team    string `path:"team"`
		Account string `path:"account"`
	}
	memberBody struct {
		Team    string `path:"team"`
		Account string `path:"account"`
		Body    api.Membership
	}
)

func (s *Service) teamRoutes(a huma.API) {
	answer(a, "GET /api/teams", "list-teams", "List the caller's teams", s.teams)
	answer(a, "POST /api/teams", "create-team", "Create a team, with the caller as its admin", s.createTeam)
	withdraw(s, a, "DELETE /api/teams/{team}", "remove-team", "Remove a team that has no VMs", s.removeTeam)
	withdraw(s, a, "PUT /api/teams/{team}/members/{account}", "set-member", "Add a member, or change its role", s.setMember)
	withdraw(s, a, "DELETE /api/teams/{team}/members/{account}", "remove-member", "Remove a member or leave, and cut that account's links", s.removeMember)
}

func (s *Service) teams(ctx context.Context, c records.Caller, _ *nothing) ([]api.Team, error) {
	return s.DB.Teams(ctx, c.ID)
}

func (s *Service) createTeam(ctx context.Context, c records.Caller, in *struct{ Body api.Named }) (api.Team, error) {
	team := api.Team{Name: in.Body.Name, Members: []api.Member{{Account: c.Name, Role: api.RoleAdmin}}}
	return team, when(s.DB.AddTeam(ctx, team.Name, c.ID), records.ErrConflict, huma.Error409Conflict("there is already a team named "+team.Name))
}

func (s *Service) removeTeam(ctx context.Context, c records.Caller, in *teamPath) error {
	if err := s.inTeam(ctx, c, in.Team, true); err != nil {
		return err
	}
	return when(s.DB.RemoveTeam(ctx, in.Team), records.ErrConflict, huma.Error409Conflict("the team still has VMs; remove them first"))
}

func (s *Service) setMember(ctx context.Context, c records.Caller, in *memberBody) error {
	return s.changeMember(ctx, c, in.Team, in.Account, in.Body.Role)
}

func (s *Service) removeMember(ctx context.Context, c records.Caller, in *memberPath) error {
	return s.changeMember(ctx, c, in.Team, in.Account, "")
}

// changeMember gives an account a role, or with "" none.
func (s *Service) changeMember(ctx context.Context, c records.Caller, team, name, role string) error {
	s.roster.Lock()
	defer s.roster.Unlock()
	leaving := role == "" && name == c.Name
	if err := s.inTeam(ctx, c, team, !leaving); err != nil {
		return err
	}
	account, err := s.anyAccount(ctx, name)
	if err != nil {
		return err
	}
	members, err := s.DB.Members(ctx, team)
	if err == nil && role != api.RoleAdmin {
		err = keepsAdmin(api.Team{Name: team, Members: members}, name)
	}
	if err != nil {
		return err
	} else if role != "" {
		return s.DB.SetMember(ctx, team, account.ID, role)
	}
	return when(s.DB.RemoveMember(ctx, team, account.ID), records.ErrNotFound, huma.Error404NotFound(name+" is not in the team"))
}

// keepsAdmin refuses to leave a team, and so its VMs, with nobody to manage it.
func keepsAdmin(team api.Team, without string) error {
	if slices.ContainsFunc(team.Members, func(m api.Member) bool { return m.Role == api.RoleAdmin && m.Account != without }) {
		return nil
	}
	return huma.Error409Conflict(without + " is the only admin of the team " + team.Name + "; make another first, or remove the team")
}
