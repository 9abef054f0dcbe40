// Package records is the Cloud's database. It stores facts, and decides nothing about who may do what.
package records

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed migrations
var migrations embed.FS

// The errors that callers tell apart.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict") // a name is taken, or a row is in use
)

// DB is an open database.
type DB struct {
	*sql.DB
	key []byte
}

// Open opens a database file, and brings it up to this version.
func Open(ctx context.Context, path string) (*DB, error) {
	const pragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=foreign_keys(1)"
	handle, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: pragmas}).String())
	if err != nil {
		return nil, err
	}
	handle.SetMaxOpenConns(8)
	handle.SetMaxIdleConns(8)
	db := &DB{DB: handle}
	if err := db.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

func (db *DB) prepare(ctx context.Context) error {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	provider, err := goose.NewProvider(goose.DialectSQLite3, db.DB, files)
	if err != nil {
		return err
	} else if _, err := provider.Up(ctx); err != nil {
		return err
	} else if have, know, err := provider.GetVersions(ctx); err != nil {
		return err
	} else if have > know {
		return fmt.Errorf("it has schema %d and this program knows only %d; run a newer acpmux-cloud", have, know)
	} else if _, err := db.ExecContext(ctx, `INSERT OR IGNORE INTO secrets VALUES ('key', ?)`, rand.Text()+rand.Text()); err != nil {
		return err
	}
	return db.QueryRowContext(ctx, `SELECT value FROM secrets WHERE name = 'key'`).Scan(&db.key)
}

// Sign returns the server's signature of a text, which is good for one purpose only.
func (db *DB) Sign(purpose, text string) string {
	mac := hmac.New(sha256.New, db.key)
	mac.Write([]byte(purpose + "\x00" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func newID(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:16]) }

// change runs a statement that must affect a row.
func (db *DB) change(ctx context.Context, statement string, args ...any) error {
	result, err := db.ExecContext(ctx, statement, args...)
	if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code()&0xff == sqlite3.SQLITE_CONSTRAINT {
		return ErrConflict
	} else if err != nil {
		return err
	} else if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return ErrNotFound
}

// all runs a query. Fields says where a row's columns go.
func all[T any](ctx context.Context, db *DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := []T{}
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	return found, rows.Err()
}

func one[T any](found []T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	} else if len(found) == 0 {
		return none, ErrNotFound
	}
	return found[0], nil
}
