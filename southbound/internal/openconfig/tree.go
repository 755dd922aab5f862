// Package openconfig turns a switch's openconfig-lldp notifications into our
// tables /compute/local, /compute/port and /compute/remote.
package openconfig

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/yang"
)

// What one switch may make us hold.
const (
	maxNodes     = 200_000
	maxTextBytes = yang.MaxText
)

// A shape is the part of a schema node that we read. A leaf has no children.
type shape struct {
	keys     []string
	children map[string]*shape
}

type shapes = map[string]*shape

func container(children shapes) *shape { return &shape{children: children} }

func leaves(names ...string) *shape {
	children := shapes{}
	for _, name := range names {
		children[name] = new(shape)
	}
	return container(children)
}

// list returns the container that, in OpenConfig's style, holds one list.
func list(name string, keys []string, children shapes) *shape {
	maps.Copy(children, leaves(keys...).children)
	return container(shapes{name: {keys, children}})
}

// schema leaves out counters and ages, so that their changes cost nothing.
var schema = func() *shape {
	system := []string{"chassis-id", "chassis-id-type", "system-name", "system-description"}
	addresses := list("mgmt-address", []string{"address"}, shapes{"state": leaves("address")})
	return container(shapes{"lldp": container(shapes{
		"config":         leaves(system...),
		"state":          leaves(system...),
		"mgmt-addresses": addresses,
		"interfaces": list("interface", []string{"name"}, shapes{
			"config": leaves("name", "enabled"),
			"state":  leaves("name", "enabled", "port-description"),
			"neighbors": list("neighbor", []string{"id"}, shapes{
				"state":          leaves(append(system, "port-id", "port-id-type", "port-description", "management-address", "ttl")...),
				"mgmt-addresses": addresses,
				"capabilities":   list("capability", []string{"name"}, shapes{"state": leaves("name", "enabled")}),
				"custom-tlvs":    list("tlv", []string{"type", "oui", "oui-subtype"}, shapes{"state": leaves("value")}),
			}),
		}),
	})})
}()

// A step names a child: a list entry also by its keys, in the schema's order.
type step struct {
	name string
	keys [3]string
}

type node struct {
	children map[step]*node
	value    string
	seen     time.Duration
}

// A Tree is what a switch has said. The zero value is empty.
type Tree struct {
	root    node
	nodes   int
	now     time.Duration
	changed bool
}

// Apply takes in a notification that came at a time on the caller's own clock.
func (t *Tree) Apply(n *gpb.Notification, now time.Duration) error {
	t.now = now
	prefix := n.GetPrefix().GetElem()
	if n.GetAtomic() { // It holds all that there is under its prefix.
		t.delete(&t.root, schema, prefix)
	}

	for _, path := range n.GetDelete() {
		t.delete(&t.root, schema, slices.Concat(prefix, path.GetElem()))
	}

	for _, update := range n.GetUpdate() {
		if err := t.update(slices.Concat(prefix, update.GetPath().GetElem()), update.GetVal()); err != nil {
			return err
		}
		if t.nodes > maxNodes {
			return fmt.Errorf("it sent more than %d nodes under /lldp, which is the limit", maxNodes)
		}
	}
	return nil
}

// Expire forgets the leaves that were last sent before a time.
func (t *Tree) Expire(before time.Duration) {
	t.prune(&t.root, func(leaf *node) bool { return leaf.seen < before })
}

// Changed reports whether Snapshot may give something new.
func (t *Tree) Changed() bool { return t.changed }

func (t *Tree) update(path []*gpb.PathElem, typed *gpb.TypedValue) error {
	var steps []step
	at := schema
	for i, element := range path {
		name := bare(element.GetName())
		at = at.children[name]
		if at == nil {
			return nil
		}
		next, keyed := stepOf(name, at, func(key string) any { return optional(element.GetKey(), key) })
		if !keyed && i < len(path)-1 {
			return nil
		}
		steps = append(steps, next)
	}

	value, err := decode(typed)
	if err != nil {
		return err
	}
	if object, _ := value.(map[string]any); len(steps) > 0 && len(object) == 1 {
		if inner := member(object, steps[len(steps)-1].name); inner != nil {
			value = inner // Some devices wrap a value in its own name.
		}
	}
	t.put(steps, at, value)
	return nil
}

// put stores a value, of any depth, whose last step may still lack its keys.
func (t *Tree) put(steps []step, at *shape, value any) {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			if object, ok := entry.(map[string]any); ok {
				t.putObject(steps, at, object)
			}
		}
	case map[string]any:
		t.putObject(steps, at, value)
	default:
		if s, ok := scalar(value); ok && at.children == nil {
			t.set(steps, s)
		}
	}
}

func (t *Tree) putObject(steps []step, at *shape, object map[string]any) {
	if last := len(steps) - 1; at.keys != nil && steps[last].keys == [3]string{} {
		keyed, ok := stepOf(steps[last].name, at, func(key string) any { return keyIn(object, key) })
		if !ok { // Plain JSON may give a list as an object of its entries.
			t.put(steps, at, slices.Collect(maps.Values(object)))
			return
		}
		steps = append(steps[:last:last], keyed)
	}

	for name, value := range object {
		if child := at.children[bare(name)]; child != nil {
			t.put(append(slices.Clip(steps), step{name: bare(name)}), child, value)
		}
	}
}

func (t *Tree) set(steps []step, value string) {
	if t.nodes > maxNodes {
		return
	}

	n := &t.root
	for _, next := range steps {
		if n.children == nil {
			n.children = map[step]*node{}
		}
		if n.children[next] == nil {
			n.children[next], t.nodes, t.changed = new(node), t.nodes+1, true
		}
		n = n.children[next]
	}

	t.changed = t.changed || n.value != value
	n.value, n.seen = value, t.now
}

func (t *Tree) delete(n *node, at *shape, path []*gpb.PathElem) {
	if len(path) == 0 {
		t.prune(n, func(*node) bool { return true })
		return
	}

	name := bare(path[0].GetName())
	at = at.children[name]
	if at == nil {
		return
	}

	wanted, _ := stepOf(name, at, func(key string) any { return optional(path[0].GetKey(), key) })
	for next, child := range n.children {
		if wanted.covers(next) {
			t.delete(child, at, path[1:])
			if len(child.children) == 0 && (len(path) == 1 || child.children != nil) {
				t.remove(n, next)
			}
		}
	}
}

// prune removes the leaves under n that are gone, and what is then empty.
func (t *Tree) prune(n *node, gone func(leaf *node) bool) {
	for next, child := range n.children {
		t.prune(child, gone)
		if len(child.children) == 0 && (child.children != nil || gone(child)) {
			t.remove(n, next)
		}
	}
}

func (t *Tree) remove(n *node, child step) {
	delete(n.children, child)
	t.nodes, t.changed = t.nodes-1, true
}

// covers reports whether a step, whose absent keys are wildcards, includes another.
func (s step) covers(other step) bool {
	for i, key := range s.keys {
		if key != "" && key != "*" && key != other.keys[i] {
			return false
		}
	}
	return s.name == other.name
}

// stepOf returns a child's step, and whether all its keys were found.
func stepOf(name string, at *shape, find func(key string) any) (s step, complete bool) {
	s.name, complete = name, true
	for i, key := range at.keys {
		s.keys[i], _ = scalar(find(key))
		if name == "capability" {
			s.keys[i] = bare(s.keys[i]) // An identity, whose module may or may not be named.
		}
		complete = complete && s.keys[i] != ""
	}
	return s, complete
}

func optional(keys map[string]string, key string) any {
	for name, value := range keys {
		if bare(name) == key {
			return value
		}
	}
	return nil
}

// keyIn finds a key leaf in a list entry, or in the state that it refers to.
func keyIn(entry map[string]any, key string) any {
	if value := member(entry, key); value != nil {
		return value
	}
	state, _ := member(entry, "state").(map[string]any)
	return member(state, key)
}

func member(object map[string]any, name string) any {
	for qualified, value := range object {
		if bare(qualified) == name {
			return value
		}
	}
	return nil
}

// bare removes a module's name or prefix.
func bare(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// decode returns a value as encoding/json would, or nil if it is of no use.
func decode(typed *gpb.TypedValue) (value any, _ error) {
	if raw, ok := gnmiwire.JSONOf(typed); ok && len(raw) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return nil, fmt.Errorf("it sent malformed JSON under /lldp: %w", err)
		}
		return value, nil
	}

	switch v := typed.GetValue().(type) {
	case *gpb.TypedValue_StringVal:
		return v.StringVal, nil
	case *gpb.TypedValue_AsciiVal:
		return v.AsciiVal, nil
	case *gpb.TypedValue_BytesVal:
		return base64.StdEncoding.EncodeToString(v.BytesVal), nil
	case *gpb.TypedValue_BoolVal:
		return v.BoolVal, nil
	case *gpb.TypedValue_UintVal:
		return strconv.FormatUint(v.UintVal, 10), nil
	case *gpb.TypedValue_IntVal:
		return strconv.FormatInt(v.IntVal, 10), nil
	}
	return nil, nil
}

func scalar(value any) (string, bool) {
	switch value.(type) {
	case string, json.Number, bool:
		return strings.Clone(text.Shorten(fmt.Sprint(value), maxTextBytes)), true
	}
	return "", false
}
