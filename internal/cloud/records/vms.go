package records

import (
	"context"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/api"
)

// VM is a machine, as it stands to one account.
type VM struct {
	api.VM
	CreatorID string // "" once that account has gone
	Role      string // of the account in the VM's team, if any
}

func (db *DB) vms(ctx context.Context, account, where string, args ...any) ([]VM, error) {
	fields := func(v *VM) []any {
		return []any{&v.ID, &v.Name, &v.Team, &v.Creator, &v.State, &v.Problem, &v.CreatedAt, &v.CreatorID, &v.Role}
	}
	return all(ctx, db, fields, `
		SELECT v.id, v.name, ifnull(v.team, ''), ifnull(a.name, ''), v.state, v.problem, v.created_at, ifnull(a.id, ''), ifnull(m.role, '')
		FROM vms v LEFT JOIN accounts a ON a.id = v.creator LEFT JOIN members m ON m.team = v.team AND m.account = ?1
		WHERE `+where, append([]any{account}, args...)...)
}

// VM finds a VM by its id.
func (db *DB) VM(ctx context.Context, account, id string) (VM, error) {
	return one(db.vms(ctx, account, `v.id = ?2`, id))
}

// VMsNear lists the VMs that an account made, those of its teams, and those with no creator.
func (db *DB) VMsNear(ctx context.Context, account string) ([]VM, error) {
	return db.vms(ctx, account, `v.creator = ?1 OR v.creator IS NULL OR v.team IN (SELECT team FROM members WHERE account = ?1) ORDER BY v.created_at`)
}

// AllVMs lists every VM.
func (db *DB) AllVMs(ctx context.Context) ([]VM, error) { return db.vms(ctx, "", `true`) }

// NewVMID returns an id for AddVM.
func NewVMID() string { return newID("vm") }

// AddVM records a VM. Its creator and team may be "".
func (db *DB) AddVM(ctx context.Context, v VM) error {
	return db.change(ctx, `INSERT INTO vms VALUES (?, ?, nullif(?, ''), nullif(?, ''), ?, ?, ?)`,
		v.ID, v.Name, v.CreatorID, v.Team, v.State, v.Problem, time.Now().UnixMilli())
}

// SetState records where a VM is in its life.
func (db *DB) SetState(ctx context.Context, id string, state api.State, problem string) error {
	return db.change(ctx, `UPDATE vms SET state = ?, problem = ? WHERE id = ?`, state, problem, id)
}

// RemoveVM forgets a VM.
func (db *DB) RemoveVM(ctx context.Context, id string) error {
	return db.change(ctx, `DELETE FROM vms WHERE id = ?`, id)
}

// Created counts the VMs that an account made.
func (db *DB) Created(ctx context.Context, account string) (n int, err error) {
	err = db.QueryRowContext(ctx, `SELECT count(*) FROM vms WHERE creator = ?`, account).Scan(&n)
	return n, err
}

// Count counts the VMs in any of the states.
func (db *DB) Count(ctx context.Context, states ...api.State) (total int, err error) {
	for _, state := range states {
		var n int
		if err := db.QueryRowContext(ctx, `SELECT count(*) FROM vms WHERE state = ?`, state).Scan(&n); err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}
