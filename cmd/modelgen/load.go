package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/openconfig/goyang/pkg/yang"
)

const (
	maxObjectName = 32   // RFC 2578, 3.1.
	maxArcs       = 128  // RFC 2578, 3.5.
	columnArcs    = 12   // 1.3.6.1.4.1.enterprise.1.root.table.1.column
	maxTextBytes  = 1024 // The size of RvText.
)

// A loader builds a schema, and notes every statement that it must refuse.
type loader struct {
	schema
	objects  map[string]bool
	problems []error
}

func load(files []string) (*schema, error) {
	parsed := yang.NewModules()
	for _, file := range files {
		if err := parsed.Read(file); err != nil {
			return nil, err
		}
	}
	if errs := parsed.Process(); errs != nil {
		return nil, errors.Join(errs...)
	}

	l := &loader{objects: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(parsed.Modules)) {
		if m := parsed.Modules[name]; name == m.Name { // Each is also listed as NAME@REVISION.
			l.Modules = append(l.Modules, l.module(m))
		}
	}

	orderByArc(l, "/", l.Modules)
	slices.SortFunc(l.Enums, func(a, b *enum) int { return cmp.Compare(a.Name, b.Name) })
	return &l.schema, errors.Join(l.problems...)
}

func (l *loader) refuse(path, format string, args ...any) {
	l.problems = append(l.problems, fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...)))
}

func orderByArc[N interface{ arc() uint32 }](l *loader, parent string, nodes []N) {
	sortByArc(nodes)
	for i := 1; i < len(nodes); i++ {
		if nodes[i].arc() == nodes[i-1].arc() {
			l.refuse(parent, "two children have rv:oid %d", nodes[i].arc())
		}
	}
}

// node reads what every node must state. Its SMI name continues prefix.
func (l *loader) node(e *yang.Entry, prefix string) node {
	argument, _ := extension(e, "oid")
	arc, err := strconv.ParseUint(argument, 10, 32)
	if err != nil || arc == 0 {
		l.refuse(e.Path(), "needs rv:oid with a positive number")
	}
	if e.Description == "" {
		l.refuse(e.Path(), "needs a description")
	}

	smiName, _ := extension(e, "smi-name")
	n := node{Name: e.Name, GoName: yang.CamelCase(e.Name), Arc: uint32(arc), Description: oneLine(e.Description)}
	n.Object = prefix + cmp.Or(smiName, n.GoName)
	return n
}

// claim reserves an SMI descriptor.
func (l *loader) claim(e *yang.Entry, object string) {
	if l.objects[object] || len(object) > maxObjectName {
		l.refuse(e.Path(), "the SMI name %s is taken or over %d characters; give it, or its table, an rv:smi-name", object, maxObjectName)
	}
	l.objects[object] = true
}

func children(e *yang.Entry) []*yang.Entry {
	return slices.SortedFunc(maps.Values(e.Dir), func(a, b *yang.Entry) int { return cmp.Compare(a.Name, b.Name) })
}

func (l *loader) module(source *yang.Module) *module {
	m := &module{Module: source.Name, Namespace: source.Namespace.Name, Revision: source.Current()}
	if len(source.Augment)+len(source.Deviation)+len(source.RPC) > 0 {
		l.refuse(source.Name, "augment, deviation and rpc are not supported")
	}

	var notifications []*yang.Entry
	for _, e := range children(yang.ToEntry(source)) {
		switch {
		case e.Kind == yang.NotificationEntry:
			notifications = append(notifications, e)
		case e.IsContainer() && m.Name == "":
			m.node = l.node(e, "rv")
			l.claim(e, m.Object)
			for _, child := range children(e) {
				m.Tables = append(m.Tables, l.table(m, child))
			}
		default:
			l.refuse(e.Path(), "a module holds one root container and notifications")
		}
	}

	orderByArc(l, source.Name, m.Tables)
	for _, e := range notifications {
		m.Notifications = append(m.Notifications, l.notification(m, e))
	}
	orderByArc(l, source.Name, m.Notifications)
	return m
}

func (l *loader) table(m *module, e *yang.Entry) *table {
	t := &table{node: l.node(e, "rv"), Config: !e.ReadOnly(), ServedBy: l.roles(e)}
	_, t.PassedUp = extension(e, "passed-up")
	t.YgotName = yang.CamelCase(m.Module) + "_" + m.GoName + "_" + t.GoName
	t.GoName = m.GoName + t.GoName

	keys := strings.Fields(e.Key)
	if !e.IsContainer() && len(keys) == 0 {
		l.refuse(e.Path(), "a table is a container or a keyed list")
	}

	l.claim(e, t.Object+"Table")
	l.claim(e, t.Object+"Entry")
	l.claim(e, t.Object+"Objects")

	for _, child := range children(e) {
		if !child.IsLeaf() {
			l.refuse(child.Path(), "a table holds only leaves")
			continue
		}
		t.Columns = append(t.Columns, l.column(t, child))
	}
	orderByArc(l, e.Path(), t.Columns)

	arcs := uint64(columnArcs)
	for i, c := range t.Columns {
		c.Position = i
		if i < len(keys) && c.Name == keys[i] && !c.Secret && (c.Kind == "String" || c.Kind == "Uint32" || c.Kind == "Enum") {
			c.Key = true
			t.Keys = append(t.Keys, c)
			arcs += 1 + c.MaxLength
		}
	}

	switch {
	case len(t.Keys) != len(keys):
		l.refuse(e.Path(), "keys are strings, uint32s or enumerations, and take the lowest arcs, in their order")
	case arcs > maxArcs:
		l.refuse(e.Path(), "its OIDs could have %d arcs, over %d; limit the keys' length, or index by a digest", arcs, maxArcs)
	case len(t.Readable()) == 0:
		l.refuse(e.Path(), "needs a readable leaf beside its keys, or SNMP cannot show its rows")
	}
	return t
}

// roles returns those that serve a table, as it or else its root container states them.
func (l *loader) roles(table *yang.Entry) []string {
	stated, isOwn := extension(table, "served-by")
	if !isOwn {
		stated, _ = extension(table.Parent, "served-by")
	}

	var roles []string
	for role := range strings.FieldsSeq(stated) {
		if !slices.Contains([]string{"agent", "collector", "controller"}, role) {
			l.refuse(table.Path(), "%q is no role; use agent, collector or controller", role)
		}
		roles = append(roles, yang.CamelCase(role))
	}
	if roles == nil {
		l.refuse(table.Path(), "needs rv:served-by, on itself or on its root container")
	}
	return roles
}

func (l *loader) column(t *table, e *yang.Entry) *column {
	c := &column{node: l.node(e, t.Object), Units: e.Type.Units, Mandatory: e.Mandatory == yang.TSTrue}
	l.claim(e, c.Object)
	if leaf, ok := e.Node.(*yang.Leaf); ok && leaf.Units != nil {
		c.Units = leaf.Units.Name
	}

	_, c.Secret = extension(e, "secret")
	if c.Secret && !t.Config {
		l.refuse(e.Path(), "only a configuration leaf can be a secret")
	}
	if e.ReadOnly() == t.Config {
		l.refuse(e.Path(), "a table is all configuration or all state")
	}

	switch kind := e.Type.Kind; {
	case e.Type.Name == "counter64":
		c.Kind = "Counter"
	case kind == yang.Yuint32, kind == yang.Yuint64:
		c.Kind = yang.CamelCase(kind.String())
	case kind == yang.Ybool:
		c.Kind = "Bool"
	case kind == yang.Ystring, kind == yang.Ybinary:
		c.Kind, c.MaxLength = yang.CamelCase(kind.String()), maxTextBytes
		if length := e.Type.Length; len(length) > 0 {
			c.MinLength, c.MaxLength = length[0].Min.Value, min(length[len(length)-1].Max.Value, maxTextBytes)
		}
	case kind == yang.Yenum && e.Type.Name != "enumeration":
		c.Kind, c.Enum = "Enum", l.enum(e)
	default:
		l.refuse(e.Path(), "use string, binary, boolean, uint32, uint64, rv:counter64 or a typedef of an enumeration")
	}
	return c
}

func (l *loader) enum(e *yang.Entry) *enum {
	definition := e.Type.Base.ParentNode().(*yang.Typedef)
	goName := yang.CamelCase(definition.Name)
	ygotName := yang.CamelCase(yang.RootNode(definition).Name) + "_" + goName
	if i := slices.IndexFunc(l.Enums, func(known *enum) bool { return known.YgotName == ygotName }); i >= 0 {
		return l.Enums[i]
	}

	made := &enum{
		node:     node{Name: definition.Name, GoName: goName, Object: "Rv" + goName + "TC", Description: described(definition.Description)},
		YgotName: ygotName,
	}
	l.claim(e, made.Object)

	for i, value := range definition.Type.Enum {
		if e.Type.Enum.Value(value.Name) != int64(i+1) {
			l.refuse(e.Path(), "an enumeration states the values 1, 2 and so on, in order")
		}
		camel := yang.CamelCase(value.Name)
		made.Values = append(made.Values, node{
			Name:        value.Name,
			GoName:      goName + camel,
			Object:      strings.ToLower(camel[:1]) + camel[1:],
			Arc:         uint32(i + 1),
			Description: described(value.Description),
		})
	}

	l.Enums = append(l.Enums, made)
	return made
}

func described(description *yang.Value) string {
	if description == nil {
		return ""
	}
	return oneLine(description.Name)
}

func (l *loader) notification(m *module, e *yang.Entry) *notification {
	n := &notification{node: l.node(e, "rv"), Table: &table{}}
	l.claim(e, n.Object)
	when, _ := extension(e, "when-row")
	n.When = yang.CamelCase(when)

	for _, leaf := range children(e) {
		t, c := m.referent(leaf)
		if c == nil || c.Secret || (len(n.Columns) > 0 && t != n.Table) {
			l.refuse(leaf.Path(), "must be a leafref to a readable leaf of the same name, in one table for the whole notification")
			return n
		}
		n.Table, n.Columns = t, append(n.Columns, c)
		if _, ok := extension(leaf, "trigger"); ok {
			n.Triggers = append(n.Triggers, c)
		}
	}

	sortByArc(n.Columns)
	sortByArc(n.Triggers)

	keys := n.Table.Keys
	if len(n.Columns) <= len(keys) || !slices.Equal(n.Columns[:len(keys)], keys) {
		l.refuse(e.Path(), "must carry its row's keys and at least one other leaf")
	}
	if !slices.Contains([]string{"added", "removed", "changed"}, when) || (when == "changed") != (len(n.Triggers) > 0) {
		l.refuse(e.Path(), "needs rv:when-row: added, removed, or changed with an rv:trigger")
	}

	if name, stated := extension(e, "unless"); stated {
		i := slices.IndexFunc(n.Table.Columns, func(c *column) bool { return c.Name == name && c.Kind == "Bool" })
		if i < 0 {
			l.refuse(e.Path(), "rv:unless must name a boolean leaf of its table")
			return n
		}
		n.Unless = n.Table.Columns[i]
	}
	return n
}

// referent returns the column that a notification's leaf refers to, or nil.
func (m *module) referent(leaf *yang.Entry) (*table, *column) {
	for _, t := range m.Tables {
		for _, c := range t.Columns {
			if leaf.IsLeaf() && c.Name == leaf.Name && leaf.Type.Path == path.Join("/", m.Name, t.Name, c.Name) {
				return t, c
			}
		}
	}
	return nil, nil
}
