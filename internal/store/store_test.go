package store

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir home.Dir) *Store {
	t.Helper()
	check(t, os.MkdirAll(dir.Path("run"), 0o700))
	s, err := Open(dir, rand.Text)
	check(t, err)
	return s
}

func create(t *testing.T, s *Store, id string) Folder {
	t.Helper()
	check(t, s.Folder(id).Create(Secrets{Env: map[string]string{"KEY": "made-up"}}))
	return s.Folder(id)
}

func TestCheckFormat(t *testing.T) {
	dir := home.Dir(t.TempDir())
	check(t, CheckFormat(dir))
	open(t, dir)
	check(t, CheckFormat(dir))
	for text, want := range map[string]string{"2\n": "install a newer", "": "should hold", "one": "should hold", "0": "should hold"} {
		check(t, os.WriteFile(dir.Path("format"), []byte(text), 0o600))
		if err := CheckFormat(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("format %q: got %v", text, err)
		}
	}
}

func TestEpochRisesOnlyWhenWritesMayBeLost(t *testing.T) {
	reboot := func(s *Store) error { s.life.Boot = "an earlier boot"; return s.saveLife() }
	dir := home.Dir(t.TempDir())
	s := open(t, dir)
	for _, step := range []struct {
		name  string
		end   func(*Store) error
		epoch uint64
	}{
		{"a daemon crash", func(*Store) error { return nil }, 0},
		{"a power cut", reboot, 1},
		{"a clean stop", (*Store).Close, 1},
		{"a second power cut", reboot, 2},
	} {
		check(t, step.end(s))
		instance := s.Instance()
		if s = open(t, dir); s.Epoch() != step.epoch || s.Instance() != instance {
			t.Errorf("after %s: %+v, want epoch %d and instance %s", step.name, s.life, step.epoch, instance)
		}
	}
}

func TestListFinishesARemoval(t *testing.T) {
	s := open(t, home.Dir(t.TempDir()))
	kept, half := create(t, s, "kept"), create(t, s, trashPrefix+"half")
	check(t, create(t, s, "removed").Remove())
	check(t, os.WriteFile(string(s.Folder(".DS_Store")), nil, 0o600))
	folders, err := s.List()
	if _, gone := os.Stat(string(half)); err != nil || gone == nil || !slices.Equal(folders, []Folder{kept}) {
		t.Errorf("listed %v (%v); the half-removed one: %v", folders, err, gone)
	}
}

func TestSecretsStayPrivate(t *testing.T) {
	f := create(t, open(t, home.Dir(t.TempDir())), "id")
	for _, want := range []string{"made-up", "replaced"} {
		secrets, err := f.Secrets()
		check(t, err)
		info, err := os.Stat(f.Path(secretsFile))
		if check(t, err); secrets.Env["KEY"] != want || info.Mode() != 0o600 {
			t.Errorf("%v with mode %v, want %s", secrets, info.Mode(), want)
		}
		check(t, os.Chmod(f.Path(secretsFile), 0o644)) // as a restored backup may have it
		check(t, f.SetSecrets(Secrets{Env: map[string]string{"KEY": "replaced"}}))
	}
}

func TestTornSnapshotIsIgnored(t *testing.T) {
	f := create(t, open(t, home.Dir(t.TempDir())), "id")
	check(t, f.SetSnapshot(Snapshot{Version: 3, State: protocol.Raw(`{"a":1}`)}))
	if got := f.Snapshot(); got.Version != 3 || string(got.State) != `{"a":1}` {
		t.Errorf("read back %+v", got)
	}
	check(t, os.Truncate(f.Path(snapshotFile), 20))
	if got := f.Snapshot(); got.Version != 0 {
		t.Errorf("a torn snapshot gave %+v", got)
	}
}

func TestOutcomesSurviveATornWrite(t *testing.T) {
	f := create(t, open(t, home.Dir(t.TempDir())), "id")
	first, second := map[string]uint64{"a": 7}, map[string]uint64{"a\nb": 1234}
	for torn := range int64(len(promptKey("")) + 4) {
		check(t, os.RemoveAll(f.Path(promptsFile)))
		check(t, f.AddOutcomes(first))
		check(t, f.AddOutcomes(second))
		check(t, os.Truncate(f.Path(promptsFile), int64(len(promptKey(""))+1)+torn))
		check(t, f.AddOutcomes(second))
		for id, want := range map[string]uint64{"a": 7, "a\nb": 1234, "b": 0} {
			if all, err := f.Outcomes(); err != nil || all.Of(id) != want {
				t.Fatalf("torn after %d bytes: %q ended at %d (%v), want %d", torn, id, all.Of(id), err, want)
			}
		}
	}
}
