package server

import (
	. "github.com/acpmux/acpmux/internal/authority" //nolint:staticcheck // the rights read better bare
	p "github.com/acpmux/acpmux/protocol"
)

// table lists every method. Dispatch, authorization, `daemon schema` and the protocol reference all come from it.
func table() []method {
	return []method{
		def(p.Initialize, Read, 0, (*Server).initialize, "Describe the daemon. What it says of the caller holds for the whole connection."),
		def(p.CancelRequest, Read, 0, (*Server).cancelRequest, "Withdraw one of this connection's own requests."),
		def(p.SessionNew, Start, slow|routed|spawns, (*Server).newSession, "Create a session and join it, once its agent is ready.").far((*Server).relayNew),
		def(p.SessionFork, Start, slow|spawns, (*Server).fork, "Create a session with another's history.").far((*Server).relayFork),
		def(p.SessionLoad, Read, 0, (*Server).load, "Join a session and replay its history.").far((*Server).relayLoad),
		def(p.SessionResume, Read, 0, (*Server).resume, "Join a session from now, or from a sequence number.").far((*Server).relayResume),
		def(p.SessionList, Read, 0, (*Server).list, "List sessions as ACP does."),
		def(p.SessionPrompt, Prompt, spawns|ordered, (*Server).prompt, "Run a turn, or queue it behind the running one.").far((*Server).relayPrompt),
		def(p.SessionCancel, Decline, ordered, (*Server).cancel, "Cancel the running turn, or one prompt.").far((*Server).relayCancel),
		def(p.SessionClose, Decline, slow, (*Server).closeSession, "Leave a session and end its processes.").far((*Server).relayClose),
		def(p.SessionDelete, Delete, slow, (*Server).deleteSession, "End a session's processes and delete it."),
		def(p.SessionSetMode, Person, slow|alone, (*Server).setMode, "Change the mode. Anyone who may decline may narrow it.").lessWhen(toSetMode),
		def(p.SessionSetOpt, Person, slow|alone, (*Server).setOption, "Change one of the agent's config options.").lessWhen(toSetOption),
		def(p.SessionSetTitle, Owner, 0, (*Server).setTitle, "Change the title."),

		def(p.DaemonStatus, Read, routed, (*Server).status, "Describe the running daemon."),
		def(p.Schema, Read, 0, (*Server).schema, "Describe every method, with JSON Schemas."),
		def(p.ReloadConfig, Lasting, 0, (*Server).reload, "Read config.json again. A broken one changes nothing."),
		def(p.Shutdown, Owner, 0, (*Server).shutdown, "Stop the daemon, and its agents unless they are kept."),
		def(p.Harnesses, Owner, slow|routed, (*Server).harnesses, "List harnesses. Whoever may start a session may, unless it probes them.").lessWhen(toListHarnesses).far((*Server).relayHarnesses),
		def(p.Sessions, Read, 0, (*Server).sessions, "List sessions, the most recently active first."),
		def(p.Watch, Read, 0, (*Server).watch, "List sessions, and send `_acpmux/session_changed` from then on."),
		def(p.Info, Read, 0, (*Server).info, "Describe a session.").far((*Server).relayInfo),
		def(p.Attach, Read, 0, (*Server).attach, "Read a page of events and stream the later ones.").far((*Server).relayAttach),
		def(p.Events, Read, 0, (*Server).events, "Read a page of events."),
		def(p.Detach, Read, ordered, (*Server).detach, "Stop a session's stream.").far((*Server).relayDetach),
		def(p.Wait, Read, slow, (*Server).wait, "Wait until sessions meet a condition."),
		def(p.Kill, Delete, slow, (*Server).kill, "End a session's processes, which anyone who may decline may do, and with `purge` delete it.").lessWhen(toKill),
		def(p.Rename, Owner, 0, (*Server).rename, "Rename a session."),
		def(p.Tag, Owner, 0, (*Server).tag, "Set and remove tags."),
		def(p.Set, Lasting, slow|alone, (*Server).set, "Change settings. The folder and environment are an owner's to change.").lessWhen(toSet),
		def(p.SetPolicy, Person, slow|alone, (*Server).setPolicy, "Change the policy. Anyone who may decline may narrow it.").lessWhen(toSetPolicy),
		def(p.Rules, Lasting, 0, (*Server).rules, "Read, add and remove rules. Anyone who may decline may restrict.").lessWhen(toChangeRules),
		def(p.QueueEdit, Prompt, 0, (*Server).editQueued, "Replace a queued prompt, which then has the editor's rights."),
		def(p.QueueWithdraw, Decline, 0, (*Server).withdraw, "Take a prompt out of the queue."),
		def(p.ListPending, Read, slow, (*Server).pending, "List the requests that wait for the person."),
		def(p.Respond, Lasting, 0, (*Server).respond, "Answer a request. Declining needs `decline`, and allowing once `person`.").lessWhen(toRespond).far((*Server).relayRespond),
		def(p.OfferSession, Offer, 0, (*Server).offer, "Propose a side task to the person. An agent may do so only in its own chat."),
		def(p.OfferRespond, Person, 0, (*Server).answerOffer, "Dismiss an offer, or accept it with a new session, which the client then prompts."),
		def(p.Side, Owner, 0, (*Server).side, "Make a session the side chat of another."),
		def(p.Heard, Decline, 0, (*Server).heard, "Read and advance the caller's own mark of how far it has heard of a session's turns."),
		def(p.SandboxDoor, Admin, here, (*Server).sandboxDoor, "Say where `acpmux forward` reaches a session's sandbox."),
		def(p.PortOpen, Owner, slow, (*Server).openPort, "Connect to a port on the loopback of a session's sandbox, or else of its machine.").since(p.CanForward),
		def(p.PortRead, Owner, slow, (*Server).readPort, "Wait for bytes from such a connection.").since(p.CanForward),
		def(p.PortWrite, Owner, slow, (*Server).writePort, "Send bytes on such a connection.").since(p.CanForward),
		def(p.PortClose, Owner, 0, (*Server).closePort, "Close such a connection, if it is open.").since(p.CanForward),
		def(p.SandboxHosts, Decline, 0, (*Server).sandboxHosts, "List the hosts that a sandbox may reach unasked, and take back those of its project."),
		def(p.Import, Owner, slow, (*Server).importSession, "Create a session from an export."),

		def(p.GetChallenge, Decline, routed, (*Server).challenge, "Get a nonce for a proof, from the machine that a session is on."),
		def(p.WebLink, Admin, 0, (*Server).webLink, "Get a link that signs a page on this machine in, once."),
		def(p.Pair, Present, 0, (*Server).pair, "Get a link that pairs one device."),
		def(p.Devices, Owner, routed, (*Server).devices, "List paired devices and enrolled keys."),
		def(p.Revoke, Owner, routed, (*Server).revoke, "Revoke a device or a key, and close its connections."),
		def(p.Enrol, Owner, 0, (*Server).enrol, "Replace the approver keys of the machine that dialled."),
		def(p.Audit, Owner, slow|routed, (*Server).audit, "Read who allowed, changed or was refused what."),
		def(p.Trust, Person, routed, (*Server).trust, "Read or set a folder's trust. Anyone who may decline may read it or take it away.").lessWhen(toTrust),

		def(p.Peers, Read, 0, (*Server).peers, "List hosts and the state of their links."),
		def(p.PeerAdd, Admin, slow, (*Server).addPeer, "Save a host. That never makes it a VM boundary."),
		def(p.PeerSet, Admin, slow, (*Server).setPeer, "Say whether a saved host is a VM boundary."),
		def(p.PeerRemove, Admin, slow, (*Server).removePeer, "Remove a saved host. Its sessions go on there."),
		def(p.PeerLease, Admin, slow, (*Server).leasePeer, "Add a host for as long as this connection lasts."),
		def(p.VMHost, Owner, slow|routed, (*Server).vmHost, "Read or set \"Dedicated agent machine\". Anyone who may decline may turn it off.").lessWhen(toVMHost).far((*Server).relayVMHost),
		def(p.AgentStart, Start, slow|routed|spawns|trusted, (*Server).agentStart, "Start a chat for an app, in a trusted folder.").since(p.CanStart).far((*Server).relayAgentStart),
		def(p.AgentTrust, Person, routed, (*Server).agentTrust, "Read or set a folder's trust for an app.").since(p.CanTrust).lessWhen(toAgentTrust),
	}
}
