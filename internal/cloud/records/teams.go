package records

import (
	"context"
	"errors"

	"github.com/acpmux/acpmux/internal/cloud/api"
)

// Teams lists an account's teams.
func (db *DB) Teams(ctx context.Context, account string) ([]api.Team, error) {
	teams, err := all(ctx, db, func(t *api.Team) []any { return []any{&t.Name} }, `SELECT team FROM members WHERE account = ? ORDER BY team`, account)
	for i := range teams {
		if teams[i].Members, err = db.Members(ctx, teams[i].Name); err != nil {
			break
		}
	}
	return teams, err
}

// Members lists a team's members.
func (db *DB) Members(ctx context.Context, team string) ([]api.Member, error) {
	fields := func(m *api.Member) []any { return []any{&m.Account, &m.Role} }
	return all(ctx, db, fields, `SELECT a.name, m.role FROM members m JOIN accounts a ON a.id = m.account WHERE m.team = ? ORDER BY a.name`, team)
}

// Role returns an account's role in a team.
func (db *DB) Role(ctx context.Context, team, account string) (string, error) {
	return one(all(ctx, db, func(role *string) []any { return []any{role} }, `SELECT role FROM members WHERE team = ? AND account = ?`, team, account))
}

// AddTeam makes a team with one admin.
func (db *DB) AddTeam(ctx context.Context, name, admin string) error {
	if err := db.change(ctx, `INSERT INTO teams VALUES (?)`, name); err != nil {
		return err
	} else if err := db.SetMember(ctx, name, admin, api.RoleAdmin); err != nil {
		return errors.Join(err, db.RemoveTeam(context.WithoutCancel(ctx), name))
	}
	return nil
}

// RemoveTeam is a conflict while the team has VMs.
func (db *DB) RemoveTeam(ctx context.Context, name string) error {
	return db.change(ctx, `DELETE FROM teams WHERE name = ?`, name)
}

// SetMember adds a member, or changes its role.
func (db *DB) SetMember(ctx context.Context, team, account, role string) error {
	return db.change(ctx, `INSERT OR REPLACE INTO members VALUES (?, ?, ?)`, team, account, role)
}

// RemoveMember takes an account out of a team.
func (db *DB) RemoveMember(ctx context.Context, team, account string) error {
	return db.change(ctx, `DELETE FROM members WHERE team = ? AND account = ?`, team, account)
}
