package netconfwire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const maxErrorBytes = 2048

// A Layer is an error-type: where an error arose.
type Layer string

// The layers at which we refuse.
const (
	RPCLayer         Layer = "rpc"
	ProtocolLayer    Layer = "protocol"
	ApplicationLayer Layer = "application"
)

// An Error is an rpc-error. One that refuses an edit matches mib's reason in errors.Is.
type Error struct {
	Layer                Layer
	Tag, AppTag, Message string

	module *yang.Module
	path   string
	info   []datatree.Node
}

// refusals gives each of mib's reasons its tags. The app tag alone tells a
// refusal from an operation-failed whose outcome is unknown.
var refusals = []struct {
	reason      error
	tag, appTag string
}{
	{reason: mib.ErrFenced, tag: "operation-failed", appTag: "fenced"},
	{reason: mib.ErrDenied, tag: "access-denied", appTag: "denied"},
	{reason: mib.ErrConflict, tag: "operation-failed", appTag: "conflict"},
	{reason: mib.ErrExhausted, tag: "resource-denied", appTag: "exhausted"},
	{reason: mib.ErrUnavailable, tag: "in-use", appTag: "unavailable"},
	{reason: mib.ErrInvalid, tag: "invalid-value", appTag: "invalid"},
}

// Errorf returns an error with one of the tags of RFC 6241, appendix A.
func Errorf(layer Layer, tag, format string, args ...any) *Error {
	return &Error{Layer: layer, Tag: tag, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the rpc-error that tells a client of err.
func AsError(err error) *Error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // One that is wrapped came from another peer.
		return e
	}
	e := &Error{Layer: ApplicationLayer, Tag: "operation-failed", Message: err.Error()}
	for _, refusal := range refusals {
		if errors.Is(err, refusal.reason) {
			e.Tag, e.AppTag = refusal.tag, refusal.appTag
			break
		}
	}
	return e
}

// ReadError is the inverse of Error.Node, less the path and the details.
func ReadError(e *Element) *Error {
	field := func(name string) string { return printable(e.Child(Base, name).Word()) }
	return &Error{Layer: Layer(field("error-type")), Tag: field("error-tag"), AppTag: field("error-app-tag"), Message: field("error-message")}
}

// With adds a detail, such as bad-element, to the error-info.
func (e *Error) With(name, value string) *Error {
	e.info = append(e.info, datatree.Leaf(name, printable(value)))
	return e
}

// At sets the error-path to a schema path in a module.
func (e *Error) At(module *yang.Module, path string) *Error {
	e.module, e.path = module, path
	return e
}

func (e *Error) Error() string { return cmp.Or(e.Message, e.Tag) }

// Unwrap returns the reason for a refusal, or nil if the outcome is unknown.
func (e *Error) Unwrap() error {
	for _, refusal := range refusals {
		if e.AppTag == refusal.appTag {
			return refusal.reason
		}
	}

	switch e.Tag {
	case "operation-failed", "partial-operation", "rollback-failed", "":
		return nil
	case "access-denied":
		return mib.ErrDenied
	case "data-exists", "data-missing":
		return mib.ErrConflict
	case "resource-denied":
		return mib.ErrExhausted
	case "in-use", "lock-denied":
		return mib.ErrUnavailable
	}
	return mib.ErrInvalid
}

// Node returns the rpc-error element.
func (e *Error) Node() datatree.Node {
	members := []datatree.Node{
		datatree.Leaf("error-type", string(e.Layer)), datatree.Leaf("error-tag", e.Tag), datatree.Leaf("error-severity", "error"),
	}
	if e.AppTag != "" {
		members = append(members, datatree.Leaf("error-app-tag", e.AppTag))
	}

	if e.module != nil {
		members = append(members, datatree.Node{
			Name: "error-path", Value: strings.ReplaceAll(e.path, "/", "/m:"),
			Attributes: []datatree.Attribute{{Name: "xmlns:m", Value: e.module.Namespace}},
		})
	}

	members = append(members, datatree.Node{
		Name: "error-message", Value: printable(e.Message), Attributes: []datatree.Attribute{{Name: "xml:lang", Value: "en"}},
	})
	if e.info != nil {
		members = append(members, datatree.Group("error-info", e.info...))
	}
	return datatree.Group("rpc-error", members...)
}

func printable(s string) string { return text.Truncate(text.Clean(s), maxErrorBytes) }
