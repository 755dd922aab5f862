package netconf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/rackvane/rackvane/internal/text"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A reply is what we keep of a message from the target.
type reply struct {
	notification bool
	id           string
	rows         *mib.Snapshot
	refusal      error // The first rpc-error.
}

// readMessage decodes a message as it arrives, holding one row's XML at a time.
func readMessage(message io.Reader) (r reply, err error) {
	p := wire.NewParser(message)
	start, err := p.Root()
	if err != nil {
		return r, err
	}

	switch root := (&wire.Element{StartElement: start}); {
	case root.Is(wire.Events, "notification"):
		r.notification = true
		err = p.Skip()
	case root.Is(wire.Base, "rpc-reply"):
		r.id, _ = root.Attribute("message-id")
		err = r.read(p)
	default:
		err = errors.New("it is neither a reply nor a notification")
	}
	if err != nil {
		return r, err
	}
	return r, p.End()
}

func (r *reply) read(p *wire.Parser) error {
	txn, answered := new(mib.Snapshot).Begin(), false
	err := eachChild(p, func(start xml.StartElement) error {
		switch start.Name.Local {
		case "data":
			answered = true
			return eachChild(p, func(root xml.StartElement) error { return readRoot(p, root, txn) })
		case "ok":
			answered = true
		case "rpc-error":
			e, err := p.Element(start)
			if r.refusal == nil && e.Child(wire.Base, "error-severity").Word() != "warning" {
				r.refusal = wire.ReadError(e)
			}
			return err
		}
		return p.Skip()
	})

	if err == nil && !answered && r.refusal == nil {
		return errors.New("the reply has no data, ok or error")
	}
	r.rows = txn.Snapshot()
	return err
}

// eachChild calls visit, which must read to the child's end, for each child of
// the present element.
func eachChild(p *wire.Parser, visit func(xml.StartElement) error) error {
	for {
		start, found, err := p.Next()
		if err == nil && found {
			err = visit(start)
		}
		if err != nil || !found {
			return err
		}
	}
}

// readRoot passes over the tables that a later release, or another module, may add.
func readRoot(p *wire.Parser, root xml.StartElement, txn *mib.Txn) error {
	return eachChild(p, func(start xml.StartElement) error {
		table := yang.Find(root.Name.Local, start.Name.Local)
		if table == nil || start.Name.Space != table.Module.Namespace {
			return p.Skip()
		}
		e, err := p.Element(start)
		if err != nil {
			return err
		}
		row, err := readRow(e, table)
		if row != nil {
			txn.Put(row)
		}
		return err
	})
}

// readRow likewise passes over unknown leaves and enums, and returns nil for a
// row whose key is such an enum.
func readRow(e *wire.Element, table *yang.Table) (yang.Row, error) {
	row := table.New()
	for _, leaf := range e.Children {
		column := table.Column(leaf.Name.Local)
		if column == nil || column.Secret || leaf.Name.Space != table.Module.Namespace {
			continue
		}

		if column.Kind == yang.String {
			leaf.Text = fit(text.Clean(leaf.Text), column)
		}
		switch v, err := leaf.Value(column); {
		case err == nil:
			column.Set(row, v)
		case column.Kind != yang.Enum:
			return nil, err
		case column.Key:
			return nil, nil
		}
	}

	for _, key := range table.Keys {
		if _, ok := key.Get(row); !ok {
			return nil, fmt.Errorf("a row lacks its key %s", key.Path())
		}
	}
	return row, nil
}

// fit cuts text to its column's length. A key is left to be refused, since
// cutting could make two rows one.
func fit(s string, column *yang.Column) string {
	if column.Key {
		return s
	}
	return text.Truncate(s, column.MaxLength)
}
