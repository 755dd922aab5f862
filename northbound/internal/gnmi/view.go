package gnmi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/gnmiwire"
	"github.com/rackvane/rackvane/mib"
)

// A View is someone else's model, derived from a snapshot, that Get serves as
// JSON when a path names its root.
type View struct {
	// Models are the view's modules. The first defines Root.
	Models []Model
	// Root is the name of the top-level container, such as "networks".
	Root string
	// Keys gives the key leaves of each list, by the list's bare name.
	Keys map[string][]string
	// JSON returns the RFC 7951 object that is Root's value, or nil if there is none.
	JSON func(*mib.Snapshot) ([]byte, error)
}

// A Model is a module as Capabilities lists it.
type Model struct{ Name, Organization, Revision string }

func viewAt(views []View, path *gpb.Path) *View {
	for i, view := range views {
		if len(path.GetElem()) > 0 && bare(path.GetElem()[0].GetName()) == view.Root && gnmiwire.InOrigin(path.GetOrigin(), view.Models[0].Name) {
			return &views[i]
		}
	}
	return nil
}

func bare(name string) string { return name[strings.IndexByte(name, ':')+1:] }

func (r *reply) addView(view *View, path *gpb.Path, snapshot *mib.Snapshot) error {
	if r.request.GetEncoding() == gpb.Encoding_PROTO {
		return status.Errorf(codes.Unimplemented, "/%s is served only as JSON or JSON_IETF", view.Root)
	}
	text, err := view.JSON(snapshot)
	if err != nil {
		return status.Errorf(codes.Internal, "/%s: %v", view.Root, err)
	}
	if text == nil || !r.wants(false) {
		return nil
	}
	return r.addViewNode(view, viewNode{path: path.GetElem()[:1], module: view.Models[0].Name, text: text}, path.GetElem()[1:])
}

// A viewNode is a container, a list entry or a leaf of a view.
type viewNode struct {
	path   []*gpb.PathElem
	module string
	text   json.RawMessage
}

// members returns nil for a leaf.
func (n viewNode) members() (members map[string]json.RawMessage) {
	_ = json.Unmarshal(n.text, &members)
	return members
}

func (r *reply) addViewNode(view *View, node viewNode, rest []*gpb.PathElem) error {
	members := node.members()
	if len(rest) == 0 {
		return r.add(node.path, gnmiwire.DialectOf(r.request.GetEncoding()).Wrap(node.outermost(members)))
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if wanted := bare(rest[0].GetName()); wanted != "*" && wanted != bare(name) {
			continue
		}
		for _, child := range node.children(name, members[name], view.Keys[bare(name)]) {
			if !hasKeys(child.path[len(node.path)], rest[0].GetKey()) {
				continue
			}
			if err := r.addViewNode(view, child, rest[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// children returns a member as one node, or a list as one for each entry.
func (n viewNode) children(name string, text json.RawMessage, keys []string) (children []viewNode) {
	if module, _, ok := strings.Cut(name, ":"); ok {
		n.module = module
	}
	var entries []json.RawMessage
	if len(keys) == 0 || json.Unmarshal(text, &entries) != nil {
		entries, keys = []json.RawMessage{text}, nil
	}
	for _, entry := range entries {
		element := &gpb.PathElem{Name: name, Key: map[string]string{}}
		child := viewNode{append(slices.Clip(n.path), element), n.module, entry}
		for _, key := range keys {
			var value any
			decoder := json.NewDecoder(bytes.NewReader(child.members()[key]))
			if decoder.UseNumber(); decoder.Decode(&value) == nil {
				element.Key[key] = fmt.Sprint(value)
			}
		}
		children = append(children, child)
	}
	return children
}

func hasKeys(element *gpb.PathElem, wanted map[string]string) bool {
	for name, value := range wanted {
		if have, ok := element.GetKey()[name]; !ok || (value != "*" && value != have) {
			return false
		}
	}
	return true
}

// outermost returns the node's text with its members' names qualified, as RFC
// 7951 wants them at the top of a document.
func (n viewNode) outermost(members map[string]json.RawMessage) []byte {
	if members == nil {
		return n.text
	}
	qualified := make(map[string]json.RawMessage, len(members))
	for name, member := range members {
		if name == bare(name) {
			name = n.module + ":" + name
		}
		qualified[name] = member
	}
	text, _ := json.Marshal(qualified) // Its parts have just been parsed.
	return text
}
