package netconf

import (
	"slices"
	"strconv"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func subscribeRequest() datatree.Node { return datatree.Group("create-subscription").In(wire.Events) }

// getRequest asks for some tables or, if none is named, for all of our modules.
func getRequest(tables []*yang.Table) datatree.Node {
	filter := datatree.Group("filter")
	filter.Attributes = []datatree.Attribute{{Name: "type", Value: "subtree"}}
	for _, module := range yang.Modules() {
		root := datatree.Group(module.Root).In(module)
		for _, table := range tables {
			if table.Module == module {
				root.Members = append(root.Members, datatree.Group(table.Name))
			}
		}
		if module.Root != "" && (len(tables) == 0 || root.Members != nil) {
			filter.Members = append(filter.Members, root)
		}
	}
	return datatree.Group("get", filter)
}

func editRequest(edit mib.Edit) (datatree.Node, error) {
	config := datatree.Group("config")
	config.Attributes = []datatree.Attribute{{Name: "xmlns:nc", Value: wire.Base.Namespace}}
	var extensions []datatree.Node
	if edit.Epoch != 0 {
		extensions = append(extensions, datatree.Leaf("epoch", strconv.FormatUint(edit.Epoch, 10)).In(wire.Extension))
	}

	for _, op := range edit.Ops {
		if err := check(op); err != nil {
			return datatree.Node{}, err
		}

		root := rootOf(&config, op.Table.Module)
		if op.Row != nil {
			root.Members = append(root.Members, rowElement(op))
			continue
		}
		// The target clears tables first, so what this undoes is left unsaid.
		root.Members = slices.DeleteFunc(root.Members, func(row datatree.Node) bool { return row.Name == op.Table.Name })
		extensions = append(extensions, datatree.Leaf("clear", op.Table.Path()).In(wire.Extension))
	}

	request := datatree.Group("edit-config", datatree.Group("target", datatree.Group("running")), datatree.Leaf("default-operation", "none"), config)
	request.Members = append(request.Members, extensions...)
	return request, nil
}

// check refuses what XML would carry as something else.
func check(op mib.Op) error {
	if op.Row == nil {
		if op.Verb != mib.Remove || op.Column != nil {
			return mib.Refuse(mib.ErrInvalid, "the edit of %s names no row", op.Table.Path())
		}
		return nil
	}

	if op.Column != nil && op.Column.Key {
		return mib.Refuse(mib.ErrInvalid, "%s is a key; remove the whole row", op.Column.Path())
	}
	for _, column := range op.Table.Columns {
		if v, _ := column.Get(op.Row); column.Kind == yang.String && text.Clean(v.Text) != v.Text {
			return mib.Refuse(mib.ErrInvalid, "%s must be one line of UTF-8 without control characters", column.Path())
		}
	}
	return nil
}

func rootOf(config *datatree.Node, module *yang.Module) *datatree.Node {
	i := slices.IndexFunc(config.Members, func(root datatree.Node) bool { return root.Module == module })
	if i < 0 {
		i = len(config.Members)
		config.Members = append(config.Members, datatree.Group(module.Root).In(module))
	}
	return &config.Members[i]
}

func rowElement(op mib.Op) datatree.Node {
	element := func(columns []*yang.Column) datatree.Node {
		return datatree.Group(op.Table.Name, datatree.AppendLeaves(nil, op.Row, columns)...)
	}
	switch {
	case op.Verb == mib.Merge:
		return withOperation(element(op.Table.Columns), "merge")
	case op.Verb == mib.Overwrite:
		return withOperation(element(op.Table.Columns), "replace")
	case op.Column == nil:
		return withOperation(element(op.Table.Keys), "remove")
	}

	row := element(op.Table.Keys)
	row.Members = append(row.Members, withOperation(datatree.Leaf(op.Column.Name, ""), "remove"))
	return row
}

func withOperation(n datatree.Node, operation string) datatree.Node {
	n.Attributes = []datatree.Attribute{{Name: "nc:operation", Value: operation}}
	return n
}
