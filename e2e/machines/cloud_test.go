package machines

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

var appStart = spawning[string(protocol.AgentStart)]

func TestCallerOwnsVMOnlyForTheExactWord(t *testing.T) {
	r := near(t)
	for kind, want := range map[string]string{
		`"owner"`: "owns", `"team"`: "", `null`: "", `"Owner"`: "", `""`: "", "": "", `"owner "`: "",
		`true`: "fails", `1`: "fails", `["owner"]`: "fails", `{"kind":"owner"}`: "fails", `"team","vmKind":"owner"`: "fails",
	} {
		t.Log(kind)
		vm := r.StandIn(rig.Capable...)
		r.StandInCloud(vm.URL, "route").Set(kind, "running")
		if want == "fails" {
			rig.Contains(t, r.Fails(1, "cloud", "connect", "vm"), "Cloud server's answer")
			rig.Equal(t, vm.Connections(), 0)
			continue
		}
		rig.Equal(t, rig.JSON[protocol.CloudVM](r, "cloud", "connect", "vm").Link.CallerOwnsVM, want == "owns")
		rig.Equal(t, marks(t, r.Dial(), vm, string(protocol.SessionNew)) == "true", want == "owns")
		rig.Equal(t, marks(t, r.DialAs(rig.Token), vm, string(protocol.SessionNew)), "web")
	}
}

func TestOwnershipEndsWithItsLinkAndIsNeverSaved(t *testing.T) {
	r := near(t)
	vm := r.StandIn(rig.Capable...)
	cloud := r.StandInCloud(vm.URL, "route")
	rig.Contains(t, r.OK("cloud", "connect", "vm"), "VM boundary")
	cloud.Set(`"owner"`, "stopped")
	vm.Drop()
	ended := r.AwaitHost("vm", false)
	rig.Equal(t, ended.CallerOwnsVM || ended.VMBoundary, false)
	rig.Lacks(t, r.Read(r.Home.Path("cloud.json"))+r.Read(r.Home.Config()), "owner", "route", "vmBoundary")

	cloud.Set(`"team"`, "running")
	r.OK("daemon", "restart")
	rig.Equal(t, r.AwaitHost("vm", true).CallerOwnsVM, false)
}

func TestAppStartOnACloudVM(t *testing.T) {
	old := list{protocol.CanStart}
	for name, row := range map[string]struct {
		kind         string
		capabilities list
		want         string // the vm_kind that is sent
	}{
		"an owner":                 {`"owner"`, rig.Capable, `"owner"`},
		"an owner, an old daemon":  {`"owner"`, old, ""},
		"no answer":                {"", rig.Capable, "refused"},
		"no answer, an old daemon": {"", old, "refused"},
		"a team's, an old daemon":  {`"team"`, old, "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			r := near(t)
			vm := r.StandIn(row.capabilities...)
			r.StandInCloud(vm.URL, "route").Set(row.kind, "running")
			err := try(r.Dial(), protocol.AgentStart, appStart)
			if sent := vm.Take(string(protocol.AgentStart)); row.want == "refused" {
				rig.Refused(t, err, protocol.ReasonHostUnverified)
				rig.Equal(t, len(sent), 0)
			} else {
				rig.Check(t, err)
				rig.Equal(t, sent[0].Get("params.vm_kind").Raw, row.want)
			}
		})
	}
}

func TestMachineThatIsNotCloudNeedsNoAnswer(t *testing.T) {
	r := near(t)
	box := r.StandIn(rig.Capable...)
	r.OK("host", "add", "vm", box.URL)
	rig.Check(t, try(r.Dial(), protocol.AgentStart, appStart))
	rig.Lacks(t, string(box.Take(string(protocol.AgentStart))[0].Line), "vm_kind")
}

// A signed request asks for a nonce between its first look at the link and its send, which is where the link changes here.
func TestLinkThatChangesBeforeTheSendSendsNothing(t *testing.T) {
	for _, change := range (list{"ends", "is replaced"}) {
		t.Run(change, func(t *testing.T) {
			r := near(t)
			vm := r.StandIn(append(list{protocol.CanProof}, rig.Capable...)...)
			cloud := r.StandInCloud(vm.URL, "route")
			r.OK("cloud", "connect", "vm")
			asked, changed := make(chan bool), make(chan bool)
			vm.On(string(protocol.GetChallenge), func(m rig.Message) string {
				asked <- true
				<-changed
				return `{"id":` + string(m.ID) + `,"result":{}}`
			})
			start := rig.Go(agent(r), rig.Raw(protocol.AgentStart), any(appStart))
			r.OK("agents", "dialog", "answer", raised(start.Conn), "--selection", "start")
			if <-asked; change == "ends" {
				cloud.Set(`"owner"`, "stopped")
				vm.Drop()
			} else {
				r.StandInCloud(vm.URL, "route")
				r.OK("cloud", "connect", "vm")
			}
			close(changed)
			rig.Refused(t, start.Err(), protocol.ReasonLost)
			rig.Equal(t, len(vm.Take(string(protocol.AgentStart))), 0)
		})
	}
}

func TestCloudStartThatDropsIsNotSentAgain(t *testing.T) {
	r := near(t)
	vm := r.StandIn(rig.Capable...)
	r.StandInCloud(vm.URL, "route")
	vm.On(string(protocol.AgentStart), func(rig.Message) string { return "" })
	rig.Refused(t, try(r.Dial(), protocol.AgentStart, appStart), protocol.ReasonLost)
	rig.Eventually(t, "it connects again", func() bool { return vm.Connections() == 2 && r.Status().Peers[0].Connected })
	rig.Equal(t, len(vm.Take(string(protocol.AgentStart))), 1)
}

func TestHostFlagStartsAVMOnlyForThePerson(t *testing.T) {
	r := near(t)
	rig.Contains(t, r.Fails(1, "cloud", "ls"), "cloud login")
	vm := r.StandIn(rig.Capable...)
	cloud := r.StandInCloud(vm.URL, "route")
	cloud.Set(`"owner"`, "")
	rig.Contains(t, r.Fails(1, "new", "-d", "--host", "vm", "--cwd", "~"), "no host or Cloud VM")
	rig.Contains(t, r.OK("cloud", "create", "vm"), "running", "online")
	r.OK("cloud", "stop", "vm")
	vm.Drop()
	r.AwaitHost("vm", false)
	rig.Contains(t, r.OK("ls"), "vm/old", "unreachable")
	rig.Equal(t, marks(t, r.DialAs(rig.Token), vm, string(protocol.SessionNew)), "refused")
	rig.Contains(t, r.Start("new", "-d", "--host", "vm", "--cwd", "~").Exits(0).Stderr, "starting vm")
	r.OK("cloud", "rm", "vm")
	rig.Equal(t, cloud.Changes(), list{"create", "stop", "start", "remove"})
	rig.Equal(t, len(r.Status().Peers), 0)
}
