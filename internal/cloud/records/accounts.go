package records

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/api"
)

// Caller is an account, and the token that it signed in with.
type Caller struct {
	api.Account
	Token string // its id
}

func accountFields(a *api.Account) []any { return []any{&a.ID, &a.Name, &a.Admin, &a.MaxVMs} }

// Accounts lists every account.
func (db *DB) Accounts(ctx context.Context) ([]api.Account, error) {
	return all(ctx, db, accountFields, `SELECT id, name, admin, max_vms FROM accounts ORDER BY name`)
}

// Account finds an account by name.
func (db *DB) Account(ctx context.Context, name string) (api.Account, error) {
	return one(all(ctx, db, accountFields, `SELECT id, name, admin, max_vms FROM accounts WHERE name = ?`, name))
}

// AddAccount gives an account an id that no other has had.
func (db *DB) AddAccount(ctx context.Context, a api.Account) (api.Account, error) {
	a.ID = newID("acct")
	return a, db.change(ctx, `INSERT INTO accounts VALUES (?, ?, ?, ?)`, a.ID, a.Name, a.Admin, a.MaxVMs)
}

// SetQuota changes how many VMs an account may have.
func (db *DB) SetQuota(ctx context.Context, id string, maxVMs int) error {
	return db.change(ctx, `UPDATE accounts SET max_vms = ? WHERE id = ?`, maxVMs, id)
}

// RemoveAccount removes an account with its tokens and memberships.
func (db *DB) RemoveAccount(ctx context.Context, id string) error {
	return db.change(ctx, `DELETE FROM accounts WHERE id = ?`, id)
}

// A secret is random, so a plain hash is enough.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// AddToken makes a token, and stores only its hash.
func (db *DB) AddToken(ctx context.Context, account, name string) (api.Token, error) {
	t := api.Token{ID: newID("tok"), Name: name, CreatedAt: time.Now().UnixMilli(), Secret: "acpmux_" + rand.Text() + rand.Text()}
	return t, db.change(ctx, `INSERT INTO tokens VALUES (?, ?, ?, ?, ?)`, t.ID, account, t.Name, hash(t.Secret), t.CreatedAt)
}

// Tokens lists an account's tokens.
func (db *DB) Tokens(ctx context.Context, account string) ([]api.Token, error) {
	fields := func(t *api.Token) []any { return []any{&t.ID, &t.Name, &t.CreatedAt} }
	return all(ctx, db, fields, `SELECT id, name, created_at FROM tokens WHERE account = ? ORDER BY created_at`, account)
}

// RemoveToken revokes one of an account's tokens.
func (db *DB) RemoveToken(ctx context.Context, account, id string) error {
	return db.change(ctx, `DELETE FROM tokens WHERE account = ? AND id = ?`, account, id)
}

// SignIn finds who holds a secret.
func (db *DB) SignIn(ctx context.Context, secret string) (Caller, error) {
	return db.caller(ctx, `t.hash = ?`, hash(secret))
}

// Holder finds who holds the token with an id.
func (db *DB) Holder(ctx context.Context, token string) (Caller, error) {
	return db.caller(ctx, `t.id = ?`, token)
}

func (db *DB) caller(ctx context.Context, where string, arg any) (Caller, error) {
	fields := func(c *Caller) []any { return append(accountFields(&c.Account), &c.Token) }
	return one(all(ctx, db, fields, `SELECT a.id, a.name, a.admin, a.max_vms, t.id FROM tokens t JOIN accounts a ON a.id = t.account WHERE `+where, arg))
}
