// Package audit keeps who allowed, changed or was refused what. It outlasts the
// sessions that it speaks of.
package audit

import (
	"cmp"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/journal"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Log is a journal of protocol.AuditEntry.
type Log struct {
	dir string

	mu      sync.Mutex
	log     *journal.Log // opened on first use
	synced  journal.Position
	syncing bool
}

// New returns the log that is kept in a folder.
func New(dir string) *Log { return &Log{dir: dir} }

func (l *Log) open() (err error) {
	if l.log != nil {
		return nil
	} else if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	if l.log, err = journal.Open(l.dir); err == nil {
		l.synced = l.log.End()
	}
	return err
}

const (
	maxDetail = 2000
	syncDelay = 750 * time.Millisecond
)

// Add stores an entry. What it tells of has happened by then, so a failure goes to the daemon's log.
func (l *Log) Add(entry protocol.AuditEntry) {
	if len(entry.Detail) > maxDetail {
		entry.Detail = strings.ToValidUTF8(entry.Detail[:maxDetail], "") + "…"
	}
	msg := jsonrpc.Marshal(&entry)
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.open()
	if err == nil {
		l.log.Add(time.Now().UnixMilli(), protocol.DirMux, "audit", msg)
		err = l.log.Commit(journal.Counts{}, func([]journal.Record) {})
	}
	if err != nil {
		slog.Error("store an audit entry", "entry", string(msg), "error", err)
	} else if !l.syncing {
		l.syncing = true
		time.AfterFunc(syncDelay, l.Sync)
	}
}

// Sync makes the entries so far safe from a power cut.
func (l *Log) Sync() {
	l.mu.Lock()
	if !l.syncing {
		l.mu.Unlock()
		return
	}
	view, since := l.log.View(), l.synced
	l.syncing, l.synced = false, view.End()
	l.mu.Unlock()
	if err := view.Sync(since); err != nil {
		slog.Error("sync the audit log", "error", err)
	}
}

// Limits on a page.
const (
	defaultPage = 100
	maxPage     = 1000
)

// Page reads entries.
func (l *Log) Page(p protocol.AuditParams) (page protocol.AuditResult, err error) {
	l.mu.Lock()
	var view journal.View
	if err = l.open(); err == nil {
		view = l.log.View()
	}
	l.mu.Unlock()
	if err == nil {
		limit := min(cmp.Or(max(p.Limit, 0), defaultPage), maxPage)
		err = view.Backward(cmp.Or(p.BeforeSeq, math.MaxUint64), func(r *journal.Record) bool {
			entry := protocol.AuditEntry{Seq: r.Seq, At: r.At}
			if jsonrpc.Unmarshal(r.Msg, &entry) != nil || (p.Session != "" && p.Session != entry.Name && p.Session != entry.SessionID) {
				return true
			} else if page.HasMore = len(page.Entries) == limit; !page.HasMore {
				page.Entries = append(page.Entries, entry)
			}
			return !page.HasMore
		})
	}
	if slices.Reverse(page.Entries); err != nil {
		return page, protocol.Errorf(protocol.ReasonStorage, "read the audit log: %v", err)
	}
	return page, nil
}
