package session

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/keeper"
	"github.com/acpmux/acpmux/internal/sandbox"
	"github.com/acpmux/acpmux/protocol"
)

// confinement is what the journal keeps of the sandbox that an agent runs in.
type confinement struct {
	ReadOnly bool `json:"readOnly,omitzero"` // its folder
}

// confinement returns the one that the next agent gets, or nil.
func (s *settings) confinement() *confinement {
	if !s.sandboxed() {
		return nil
	}
	return &confinement{ReadOnly: s.Policy == protocol.PolicyDenyAll}
}

// fits reports whether an agent can stay as it is confined. Hosts are decided at each connection.
func (c *confinement) fits(set *settings) bool {
	return (c != nil) == set.sandboxed() && (c == nil || c.ReadOnly == (set.Policy == protocol.PolicyDenyAll))
}

// In a session's folder.
const (
	sandboxHome = "home"      // the agent's, in a sandbox
	insideMark  = "sandboxed" // a file that exists if the conversation was last in that home
	folderPin   = "folder"    // the working folder of the last sandbox, and what its links led to
)

// ServeSandboxes says what answers on each sandbox's own socket. Connections wait until it is called.
func (m *Manager) ServeSandboxes(serve func(listener *net.UnixListener, sessionID string)) {
	m.serveSandbox = serve
	close(m.serving)
}

// confine returns the command that starts an agent in a new sandbox. It changes launch to match.
func (s *Session) confine(ctx context.Context, p plan, profile *catalog.Profile, launch *harness.Launch, state *agentState) (keeper.Spec, error) {
	if err := s.pinFolder(p); err != nil {
		return keeper.Spec{}, err
	}
	cfg := s.m.config.Current().Sandbox
	kit, notes, err := profile.Kit(launch.Env, cfg)
	if err != nil {
		return keeper.Spec{}, err
	} else if len(notes) > 0 {
		_ = s.do(func() { // a full disk shows in the next step
			for _, note := range notes {
				s.warn(note)
			}
		})
	}
	box, argv, err := s.m.boxes.Create(ctx, sandbox.Request{
		ID: state.ID, Session: s.id, Cwd: p.Cwd, ReadOnly: state.Sandbox.ReadOnly, Env: launch.Env,
		Home: s.folder.Path(sandboxHome), Files: launch.StateDir, Hosts: p.AllowHosts, Config: cfg, Kit: kit,
		Command: func(env map[string]string) (argv []string, complete map[string]string, others []string, err error) {
			launch.Env = env
			launch.McpServers = append(launch.McpServers, s.m.ownServers(profile, launch)...)
			for _, server := range launch.McpServers {
				for _, word := range gjson.GetBytes(server, "[command,args]|@flatten").Array() {
					others = append(others, word.Str)
				}
			}
			argv, complete, err = profile.Command(*launch, s.m.executable)
			return argv, complete, others, err
		},
	})
	if err != nil {
		return keeper.Spec{}, err
	}
	return keeper.Spec{Argv: argv, Dir: "/", Listen: string(box.Door())}, nil
}

// pinFolder refuses a working folder that now leads somewhere else. An agent
// whose own folder is above it could have made it a link to anywhere.
func (s *Session) pinFolder(p plan) error {
	now, err := filepath.EvalSymlinks(p.Cwd)
	if err != nil {
		return err
	}
	pinned, _ := os.ReadFile(s.folder.Path(folderPin)) // there is none at first
	if before, same := strings.CutPrefix(string(pinned), p.Cwd+"\x00"); !same {
		return os.WriteFile(s.folder.Path(folderPin), []byte(p.Cwd+"\x00"+now), 0o600)
	} else if before != now {
		return protocol.Errorf(protocol.ReasonSandboxFolder, "%s now leads to %s; if that is right, run `acpmux session set %s cwd=%[2]s`", p.Cwd, now, p.Name)
	}
	return nil
}

// enter starts the agent in its sandbox, if it has one, once that has passed its canary.
func (a *agent) enter(ctx context.Context) error {
	if err := a.attend(); err != nil || a.box == nil {
		return err
	}
	err := a.box.Start(ctx)
	if err == nil {
		return nil
	}
	_ = a.stderr.SetReadDeadline(time.Now().Add(time.Second))
	printed, _ := io.ReadAll(io.LimitReader(a.stderr, 4096))
	return sandbox.Failure(cmp.Or(context.Cause(ctx), err), string(printed))
}

// attend serves an agent's sandbox, if it has one, until the run is released.
func (a *agent) attend() error {
	if a.box == nil {
		return nil
	}
	s := a.s
	return a.box.Attend(sandbox.Attendant{
		Serve: func(listener *net.UnixListener) {
			<-s.m.serving
			s.m.serveSandbox(listener, s.id)
		},
		Admit: a.admit,
		Alert: func() { _ = s.do(s.tellNews) },
	})
}

// guardFolder moves aside, under the lock, the auto-run files that the agent has made.
func (s *Session) guardFolder() {
	if a := s.agent; a != nil && a.box != nil {
		_ = a.box.Sweep() // a failure is among the news
		s.tellNews()
	}
}

func (s *Session) tellNews() {
	for _, news := range s.m.boxes.News(s.id) {
		if news.Run == "" {
			s.warn(news.Text)
		} else if a := s.st.Agent; a != nil && a.ID == news.Run && a.Ending == "" {
			s.warn(endedBecause + news.Text)
			s.endAgent(news.Text)
		}
	}
}

// bringConversation copies the conversation to resume into the home that the next agent will have.
func (s *Session) bringConversation(ctx context.Context, p plan, profile *catalog.Profile, launch *harness.Launch) error {
	holder := s.folder
	if launch.Fork {
		holder = s.m.store.Folder(p.parent)
	}
	move := catalog.Move{ID: launch.Resume, Cwd: p.Cwd, Env: launch.Env}
	if _, err := os.Stat(holder.Path(insideMark)); err == nil {
		move.From = holder.Path(sandboxHome)
	}
	if p.sandboxed() {
		move.To = s.folder.Path(sandboxHome)
	}
	if launch.Resume != "" {
		if err := profile.Carry(ctx, move); err != nil {
			return protocol.Errorf(protocol.ReasonResumeFailed, "the conversation could not be copied across the sandbox's edge: %v", err)
		}
	}
	if p.sandboxed() {
		return os.WriteFile(s.folder.Path(insideMark), nil, 0o600)
	}
	return os.RemoveAll(s.folder.Path(insideMark))
}

// Door returns where the session's sandbox takes requests.
func (s *Session) Door() (sandbox.Door, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch name := s.st.Settings.Name; {
	case !s.st.Settings.sandboxed():
		return "", protocol.Errorf(protocol.ReasonBadParams, "%s is not in a sandbox, so its ports are on this machine's loopback already", name)
	case s.agent == nil || s.agent.box == nil:
		return "", protocol.Errorf(protocol.ReasonBadParams, "%s has no running agent, and so no sandbox; prompt it to start its server", name)
	}
	return s.agent.box.Door(), nil
}
