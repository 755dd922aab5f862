package netconf

import (
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
)

// netconfState returns the server's account of itself (RFC 6022).
func (s *Server) netconfState() datatree.Node {
	running := datatree.Group("datastore", datatree.Key("name", "running"))
	if holder, since := s.Datastore.Holder(); holder != 0 {
		lock := datatree.Group("global-lock", datatree.Leaf("locked-by-session", formatID(holder)), timeLeaf("locked-time", since))
		running.Members = append(running.Members, datatree.Group("locks", lock))
	}

	schemas := datatree.Group("schemas")
	for _, known := range s.library.schemas {
		if known.source != "" {
			schemas.Members = append(schemas.Members, datatree.Group("schema",
				datatree.Key("identifier", known.Name), datatree.Key("version", known.Revision), datatree.Key("format", "yang"),
				datatree.Leaf("namespace", known.Namespace), datatree.Leaf("location", "NETCONF")))
		}
	}

	capabilities := wire.Hello{Capabilities: s.library.capabilities}.CapabilitiesNode()
	return datatree.Group("netconf-state", capabilities, datatree.Group("datastores", running), schemas, s.sessionsNode()).In(monitoring)
}

func (s *Server) sessionsNode() datatree.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	sessions := datatree.Group("sessions")
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		open := s.sessions[id]
		sessions.Members = append(sessions.Members, datatree.Group("session",
			datatree.Key("session-id", formatID(id)), datatree.Leaf("transport", "netconf-ssh"), datatree.Leaf("username", open.user),
			datatree.Leaf("source-host", open.host), timeLeaf("login-time", open.began)))
	}
	return sessions
}

func timeLeaf(name string, t time.Time) datatree.Node {
	return datatree.Leaf(name, t.UTC().Format(time.RFC3339))
}
