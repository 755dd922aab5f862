package openconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// What one switch may make us hold.
const (
	maxNodes        = 200_000
	maxTextBytes    = yang.MaxText
	maxAddressBytes = 1024
)

// A Tree is what a switch has said in one subscription. The zero value is empty.
type Tree struct {
	root    node
	nodes   int
	now     time.Duration
	changed bool
}

// Apply takes in a notification that came at a time on the caller's own clock.
func (t *Tree) Apply(n *gpb.Notification, now time.Duration) error {
	t.now = now
	prefix := elements(n.GetPrefix())
	if n.GetAtomic() { // It holds all that there is under its prefix.
		t.delete(&t.root, schema, prefix)
	}

	for _, path := range n.GetDelete() {
		t.delete(&t.root, schema, slices.Concat(prefix, elements(path)))
	}

	for _, update := range n.GetUpdate() {
		if err := t.update(slices.Concat(prefix, elements(update.GetPath())), update.GetVal()); err != nil {
			return err
		}
		if t.nodes > maxNodes {
			return fmt.Errorf("it sent more than %d nodes in one subscription, which is the limit", maxNodes)
		}
	}
	return nil
}

// elements leaves out the nameless one by which some devices mean the root.
func elements(path *gpb.Path) []*gpb.PathElem {
	all := path.GetElem()
	if len(all) > 0 && strings.Trim(all[0].GetName(), "/") == "" {
		return all[1:]
	}
	return all
}

// Expire forgets the leaves that were last sent before a time.
func (t *Tree) Expire(before time.Duration) {
	t.prune(&t.root, func(leaf *node) bool { return leaf.seen < before })
}

// Changed reports whether a leaf has changed since a Switch last read the tree.
func (t *Tree) Changed() bool { return t.changed }

// Has reports whether the tree holds anything under a top container, such as lldp.
func (t *Tree) Has(top string) bool { return t.at(top) != nil }

// at returns a descendant of the root, or nil. A nil tree has none.
func (t *Tree) at(names ...string) *node {
	if t == nil {
		return nil
	}
	return t.root.at(names...)
}

func (t *Tree) update(path []*gpb.PathElem, typed *gpb.TypedValue) error {
	var steps []step
	at := schema
	for i, element := range path {
		name := bare(element.GetName())
		at = at.children[name]
		if at == nil {
			return nil
		}
		if at == addressList {
			steps = append(steps, addressStep(path[i:]))
			break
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
	if at == addressList {
		found := addressesIn([]any{steps[len(steps)-1].keys[0], value})
		t.set(steps, text.Truncate(strings.Join(found, " "), maxAddressBytes))
		return
	}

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
	if at == addressList {
		wanted, path = addressStep(path), path[:1]
	}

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
		s.keys[i] = strings.Trim(s.keys[i], "'") // As in an XPath.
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
