package gnmi

import (
	"cmp"
	"slices"
	"strings"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
)

// A View is someone else's model, derived from a snapshot, that Get serves as
// JSON when a path names its root.
type View struct {
	// Models are the view's modules. The first defines Root.
	Models []Model
	// Root is the name of the top-level container, such as "networks".
	Root string
	// Tree returns that container, with its module.
	Tree func(*mib.Snapshot) datatree.Node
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
	if !r.wants(false) {
		return nil
	}
	return r.addViewNode(view.Tree(snapshot), path.GetElem()[:1], path.GetElem()[1:])
}

// addViewNode adds what rest selects below a container or a leaf, which is at path.
func (r *reply) addViewNode(node datatree.Node, path, rest []*gpb.PathElem) error {
	if len(rest) == 0 {
		value := boundedText{room: r.room()}
		if err := datatree.WriteJSONValue(&value, node); err != nil {
			return err
		}
		return r.add(path, gnmiwire.DialectOf(r.request.GetEncoding()).Wrap(value.text))
	}

	for _, member := range node.Members {
		if wanted := bare(rest[0].GetName()); wanted != "*" && wanted != member.Name {
			continue
		}

		name := member.Name
		member.Module = cmp.Or(member.Module, node.Module)
		if member.Module != node.Module {
			name = member.Module.Name + ":" + name
		}

		for instance := range member.Instances() {
			element := &gpb.PathElem{Name: name, Key: keysOf(instance)}
			if !hasKeys(element, rest[0].GetKey()) {
				continue
			}
			if err := r.addViewNode(instance, append(slices.Clip(path), element), rest[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

func keysOf(entry datatree.Node) map[string]string {
	keys := map[string]string{}
	for _, member := range entry.Members {
		if member.Key {
			keys[member.Name] = member.Value
		}
	}
	return keys
}

func hasKeys(element *gpb.PathElem, wanted map[string]string) bool {
	for name, value := range wanted {
		if have, ok := element.GetKey()[name]; !ok || (value != "*" && value != have) {
			return false
		}
	}
	return true
}

// A boundedText takes writes until it would outgrow its room.
type boundedText struct {
	text []byte
	room int
}

func (b *boundedText) Write(p []byte) (int, error) {
	if len(b.text)+len(p) > b.room {
		return 0, errTooLarge
	}
	b.text = append(b.text, p...)
	return len(p), nil
}
