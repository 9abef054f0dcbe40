package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/autorun"
	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/hostname"
)

// record is what the next daemon needs to take a sandbox over, or to clear up after it.
type record struct {
	Run     string           `json:"run"`
	Owner   string           `json:"owner"` // the session
	Project Project          `json:"project"`
	Guards  []*autorun.Guard `json:"guards"`
}

// Box is the daemon's hold on one sandbox.
type Box struct {
	record
	all   *Boxes
	outer home.Dir // its files
	inner home.Dir // those that it can read
	start *start   // until it has started

	ctx   context.Context // ends with it
	end   context.CancelFunc
	sweep sync.Mutex
}

func (all *Boxes) newBox(r record) *Box {
	// The end of a run's id is random, and short enough for a socket's path.
	outer := home.Dir(all.dir.Path("run", "box", r.Run[max(len(r.Run)-8, 0):]))
	b := &Box{record: r, all: all, outer: outer, inner: home.Dir(outer.Path("in"))}
	b.ctx, b.end = context.WithCancel(context.Background())
	return b
}

func (b *Box) recordFile() string { return b.outer.Path("box.json") }
func (b *Box) egressFile() string { return b.outer.Path("egress.json") }
func (b *Box) askSocket() string  { return filepath.Join(b.outer.SocketDir(), "ask.sock") }

// Door returns where the sandbox takes requests.
func (b *Box) Door() Door { return Door(filepath.Join(b.outer.SocketDir(), "door.sock")) }

// Start has the sandbox try its canary and then start the agent.
func (b *Box) Start(ctx context.Context) error {
	s := b.start
	b.start = nil
	_, err := b.Door().ask(ctx, knock{Start: s})
	return err
}

// Attendant is the session as its sandbox sees it.
type Attendant struct {
	Serve func(*net.UnixListener)                                       // answers as the daemon until the listener is closed
	Admit func(context.Context, hostname.Target) (egress.Answer, error) // decides whether a host may be reached
	Alert func()                                                        // there is News
}

// Attend opens the sandbox's ways out and watches its folder, until it is closed.
func (b *Box) Attend(a Attendant) error {
	own, err := frame.Listen(b.inner.Socket())
	if err != nil {
		return err
	}
	context.AfterFunc(b.ctx, func() { _ = own.Close() })
	go a.Serve(own)

	questions, err := frame.Listen(b.askSocket())
	if err != nil {
		return err
	}
	context.AfterFunc(b.ctx, func() { _ = questions.Close() })
	go frame.Serve(questions, func(conn net.Conn) {
		var q egress.Question
		if frame.Read(conn, &q) != nil {
			return
		}
		ctx, cancel := context.WithCancel(b.ctx)
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		// With no answer the proxy asks again, of the next daemon if need be.
		if answer, err := a.Admit(ctx, q.Target); err == nil {
			_ = frame.Write(conn, answer)
		}
	})
	go b.keepProxy()
	if len(b.Guards) > 0 {
		go b.watch(a.Alert)
	}
	return nil
}

// keepProxy has the egress proxy serve the sandbox, and replaces a proxy that dies.
func (b *Box) keepProxy() {
	for pause := time.Millisecond; b.ctx.Err() == nil; time.Sleep(pause) {
		conn, err := egress.Open(b.ctx, b.all.dir, b.all.executable, b.egressFile())
		if err != nil {
			if pause = min(4*pause, 5*time.Second); pause > time.Second {
				slog.Error("open a sandbox's way out", "session", b.Owner, "error", err)
			}
			continue
		}
		stop := context.AfterFunc(b.ctx, func() { _ = conn.Close() })
		_, _ = io.Copy(io.Discard, conn)
		stop()
		_ = conn.Close()
		pause = 20 * time.Millisecond
	}
}

func (b *Box) watch(alert func()) {
	watcher := autorun.NewWatcher()
	context.AfterFunc(b.ctx, watcher.Close)
	for _, guard := range b.Guards {
		watcher.Await(guard)
	}
	time.Sleep(100 * time.Millisecond) // the agent is starting, and the first sweep misses nothing by waiting
	for more := true; more; more = watcher.Wait() {
		began := time.Now()
		if _ = b.sweepWith(watcher.Add); b.all.hasNews(b.Owner) { // a failure is News
			alert()
		}
		time.Sleep(4 * time.Since(began)) // a build that makes many folders must not keep a core busy
	}
}

// Sweep moves new auto-run files aside now, and leaves News of them.
func (b *Box) Sweep() error { return b.sweepWith(nil) }

func (b *Box) sweepWith(watch func(root, dir string)) error {
	b.sweep.Lock()
	defer b.sweep.Unlock()
	if b.ctx.Err() != nil {
		return nil // what appears now is the person's
	}
	var errs []error
	for _, guard := range b.Guards {
		var enter func(string)
		if watch != nil {
			enter = func(dir string) { watch(guard.Root, dir) }
		}
		found, err := guard.Sweep(b.Project.held(), enter)
		for _, held := range found.Held {
			b.all.tell(b.Owner, News{Text: fmt.Sprintf(
				"%s is a new auto-run file, so it was moved to %s; to use it, read it, stop this session and move it back", held.From, held.To)})
		}
		for _, path := range found.Replaced {
			b.all.tell(b.Owner, News{Run: b.Run, Text: path + " was replaced from outside, and only a new sandbox can protect it again"})
		}
		if errs = append(errs, err); err != nil {
			b.all.tell(b.Owner, News{Run: b.Run, Text: "its folder could not be cleared of auto-run files: " + err.Error()})
		}
	}
	return errors.Join(errs...)
}

// remove deletes the sandbox's files, and with them its way out.
func (b *Box) remove() {
	b.sweep.Lock()
	defer b.sweep.Unlock()
	b.end()
	for _, dir := range []string{b.inner.SocketDir(), b.outer.SocketDir(), string(b.outer)} {
		if err := RemoveAll(dir); err != nil {
			slog.Error("remove a sandbox's files", "error", err)
		}
	}
	egress.Prune(b.all.dir)
}
