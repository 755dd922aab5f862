package netconf

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/internal/wire/rfc8345"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/datastore"
	"github.com/rackvane/rackvane/yang"
)

// An operation is an RPC that the server knows.
type operation struct {
	module             *yang.Module
	name               string
	required, optional []string // The parameters.
	admin              bool

	// One of these performs it; the reply to a command is ok.
	query   func(*session, request) (datatree.Node, error)
	command func(*session, context.Context, request) error
}

var operations = []operation{
	{module: wire.Base, name: "get", optional: []string{"filter"}, query: (*session).get},
	{module: wire.Base, name: "get-config", required: []string{"source"}, optional: []string{"filter"}, query: (*session).getConfig},
	{
		module: wire.Base, name: "edit-config", admin: true, command: (*session).editConfig,
		required: []string{"target", "config"}, optional: []string{"default-operation", "test-option", "error-option"},
	},
	{module: wire.Base, name: "copy-config", required: []string{"target", "source"}, admin: true, command: (*session).copyConfig},
	{module: wire.Base, name: "delete-config", required: []string{"target"}, admin: true, command: (*session).deleteConfig},
	{module: wire.Base, name: "lock", required: []string{"target"}, admin: true, command: (*session).lock},
	{module: wire.Base, name: "unlock", required: []string{"target"}, command: (*session).unlock},
	{module: wire.Base, name: "close-session", command: (*session).closeSession},
	{module: wire.Base, name: "kill-session", required: []string{"session-id"}, admin: true, command: (*session).killSession},
	{module: monitoring, name: "get-schema", required: []string{"identifier"}, optional: []string{"version", "format"}, query: (*session).getSchema},
	{module: wire.Events, name: "create-subscription", optional: []string{"stream", "filter", "startTime", "stopTime"}, command: (*session).subscribe},
}

// A request is a call of an operation whose parameters have been checked by name.
type request struct {
	parameters map[string]*wire.Element
	extensions []*wire.Element // Those of rackvane-netconf.
}

func (s *session) operate(ctx context.Context, call *wire.Element) (datatree.Node, error) {
	i := slices.IndexFunc(operations, func(op operation) bool { return call.Is(op.module, op.name) })
	if i < 0 {
		return datatree.Node{}, notSupported("there is no operation %q in namespace %q", call.Name.Local, call.Name.Space)
	}

	op := &operations[i]
	if _, err := datastore.Admin(s.login); op.admin && err != nil {
		return datatree.Node{}, err
	}

	r, err := op.read(call)
	switch {
	case err != nil:
		return datatree.Node{}, err
	case op.query != nil:
		return op.query(s, r)
	}
	return datatree.Group("ok"), op.command(s, ctx, r)
}

func (op *operation) read(call *wire.Element) (request, error) {
	r, names := request{parameters: map[string]*wire.Element{}}, slices.Concat(op.required, op.optional)
	for _, parameter := range call.Children {
		name := parameter.Name.Local
		switch {
		case parameter.Name.Space == wire.Extension.Namespace && op.name == "edit-config":
			r.extensions = append(r.extensions, parameter)
		case !slices.Contains(names, name) || !parameter.Is(op.module, name):
			return r, unknown(wire.ProtocolLayer, parameter, op.module, names...)
		case r.parameters[name] != nil:
			return r, repeated(wire.ProtocolLayer, parameter)
		default:
			r.parameters[name] = parameter
		}
	}

	for _, name := range op.required {
		if r.parameters[name] == nil {
			return r, wire.Errorf(wire.ProtocolLayer, "missing-element", "%s needs %s", op.name, name).With("bad-element", name)
		}
	}
	return r, nil
}

// unknown refuses an element that is none of those expected in a module.
func unknown(layer wire.Layer, e *wire.Element, module *yang.Module, expected ...string) *wire.Error {
	name := e.Name.Local
	if slices.Contains(expected, name) {
		return wire.Errorf(layer, "unknown-namespace", "%s belongs in namespace %s", name, module.Namespace).
			With("bad-element", name).With("bad-namespace", e.Name.Space)
	}
	if len(expected) == 0 {
		expected = []string{"none"}
	}
	return wire.Errorf(layer, "unknown-element", "unknown element %q; expected %s", name, strings.Join(expected, ", ")).With("bad-element", name)
}

func repeated(layer wire.Layer, e *wire.Element) *wire.Error {
	return wire.Errorf(layer, "bad-element", "%s is given twice", e.Name.Local).With("bad-element", e.Name.Local)
}

func notSupported(format string, args ...any) error {
	return wire.Errorf(wire.ProtocolLayer, "operation-not-supported", format, args...)
}

func invalidValue(format string, args ...any) error {
	return wire.Errorf(wire.ProtocolLayer, "invalid-value", format, args...)
}

// namesRunning checks a source or a target.
func namesRunning(parameter *wire.Element) error {
	if len(parameter.Children) != 1 || !parameter.Children[0].Is(wire.Base, "running") {
		return invalidValue("%s must hold <running/>, the only datastore", parameter.Name.Local)
	}
	return nil
}

func (s *session) get(r request) (datatree.Node, error) {
	snapshot := s.server.Sampler.Counters(s.server.Store.Snapshot(mib.Self))
	roots := datatree.Roots(snapshot, nil)
	if s.server.Networks {
		roots = append(roots, rfc8345.View(snapshot))
	}
	roots = append(roots, s.server.library.modulesState(), s.server.netconfState())
	if r.parameters["filter"] != nil {
		// The streams have no YANG module, so unasked they would fail a client that validates.
		roots = append(roots, streams())
	}
	return data(roots, r)
}

// getConfig returns only what could be written back. A role may also show rows
// that are configuration to another role, as a collector does its grants.
func (s *session) getConfig(r request) (datatree.Node, error) {
	if err := namesRunning(r.parameters["source"]); err != nil {
		return datatree.Node{}, err
	}
	return data(datatree.Roots(s.server.Store.Snapshot(mib.Self), s.server.Datastore.Writable), r)
}

func data(roots []datatree.Node, r request) (datatree.Node, error) {
	wanted, err := readFilter(r.parameters["filter"])
	if err != nil {
		return datatree.Node{}, err
	}
	return datatree.Group("data", wanted.apply(roots)...), nil
}

func (s *session) deleteConfig(context.Context, request) error {
	return invalidValue("running, the only datastore, cannot be deleted")
}

func (s *session) lock(ctx context.Context, r request) error {
	if err := namesRunning(r.parameters["target"]); err != nil {
		return err
	}

	holder, ok := s.server.Datastore.Lock(ctx, s.id)
	switch {
	case ok:
		if _, err := datastore.Admin(s.login); err != nil { // The wait has outlasted it.
			s.server.Datastore.Unlock(s.id)
			return err
		}
		return nil
	case holder == 0:
		return wire.Errorf(wire.ProtocolLayer, "lock-denied", "a write is still in progress; try again later").With("session-id", "0")
	}
	return wire.Errorf(wire.ProtocolLayer, "lock-denied", "session %d holds the lock", holder).With("session-id", formatID(holder))
}

func (s *session) unlock(_ context.Context, r request) error {
	if err := namesRunning(r.parameters["target"]); err != nil {
		return err
	}
	if !s.server.Datastore.Unlock(s.id) {
		return wire.Errorf(wire.ProtocolLayer, "operation-failed", "this session does not hold the lock")
	}
	return nil
}

func (s *session) closeSession(context.Context, request) error {
	s.server.Datastore.Unlock(s.id) // Before the reply, on which another client may act.
	s.closing = true
	return nil
}

func (s *session) killSession(ctx context.Context, r request) error {
	id, err := strconv.ParseUint(r.parameters["session-id"].Word(), 10, 32)
	s.server.mu.Lock()
	victim := s.server.sessions[datastore.Session(id)]
	s.server.mu.Unlock()

	switch {
	case err != nil || victim == nil:
		return invalidValue("there is no such session; /netconf-state/sessions lists them")
	case victim == s:
		return invalidValue("a session cannot kill itself; use close-session")
	}

	s.server.Log.Info("NETCONF session killed", "session", victim.id, "user", victim.user, "by", s.user)
	victim.hangUp()
	select {
	case <-victim.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
