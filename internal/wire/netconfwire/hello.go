package netconfwire

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/yang"
)

// Subsystem is NETCONF's name in SSH.
const Subsystem = "netconf"

// The capabilities that both sides act on.
const (
	Base10        = "urn:ietf:params:netconf:base:1.0"
	Base11        = "urn:ietf:params:netconf:base:1.1"
	Notifications = "urn:ietf:params:netconf:capability:notification:1.0"
	Interleave    = "urn:ietf:params:netconf:capability:interleave:1.0"
)

// The modules of the protocol itself.
var (
	Base      = &yang.Module{Name: "ietf-netconf", Namespace: "urn:ietf:params:xml:ns:netconf:base:1.0", Revision: "2011-06-01"}
	Events    = &yang.Module{Namespace: "urn:ietf:params:xml:ns:netconf:notification:1.0"} // RFC 5277 predates YANG.
	Extension = &yang.Module{Name: "rackvane-netconf", Namespace: "urn:rackvane:netconf", Revision: "2026-12-25"}
)

// A Hello is a peer's first message. Only a server's has a session ID.
type Hello struct {
	Capabilities []string
	SessionID    string
}

// Has reports whether the peer has a capability.
func (h Hello) Has(capability string) bool { return slices.Contains(h.Capabilities, capability) }

// Node returns the hello's message.
func (h Hello) Node() datatree.Node {
	hello := datatree.Group("hello", h.CapabilitiesNode()).In(Base)
	if h.SessionID != "" {
		hello.Members = append(hello.Members, datatree.Leaf("session-id", h.SessionID))
	}
	return hello
}

// CapabilitiesNode returns the container of capabilities.
func (h Hello) CapabilitiesNode() datatree.Node {
	list := datatree.Group("capabilities")
	for _, capability := range h.Capabilities {
		list.Members = append(list.Members, datatree.Leaf("capability", capability))
	}
	return list
}

// Greet trades hellos, of which ours must offer both bases, and selects the framing.
func (f *Framer) Greet(ours Hello, limit int) (Hello, error) {
	if err := f.Send(ours.Node()); err != nil {
		return Hello{}, err
	}

	root, err := f.readHello(limit)
	if err != nil {
		return Hello{}, fmt.Errorf("reading the hello: %w", err)
	}

	list := root.Child(Base, "capabilities")
	if !root.Is(Base, "hello") || list == nil {
		return Hello{}, errors.New("the first message is no hello with capabilities")
	}
	theirs := Hello{SessionID: root.Child(Base, "session-id").Word()}
	for _, capability := range list.Children {
		theirs.Capabilities = append(theirs.Capabilities, capability.Word())
	}

	switch {
	case (ours.SessionID == "") == (theirs.SessionID == ""):
		return Hello{}, errors.New("the server's hello must have a session-id, and the client's must not")
	case !theirs.Has(Base10) && !theirs.Has(Base11):
		return Hello{}, errors.New("the hello offers neither base 1.0 nor base 1.1")
	}

	f.Chunked = theirs.Has(Base11)
	return theirs, nil
}

// readHello takes a hello in either framing. RFC 6242 has it never in chunks, but
// ncclient sends it so whenever it happens to read the server's first.
func (f *Framer) readHello(limit int) (*Element, error) {
	next, err := f.Next(limit)
	if err != nil {
		return nil, err
	}
	first, _ := f.in.Peek(1) // Next has waited for it.
	f.Chunked = first[0] == '#'

	message, err := io.ReadAll(next)
	if err != nil {
		return nil, err
	}
	return Parse(message)
}
