package mib

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// An Edit is a write to configuration tables, all or nothing. It is what gNMI
// Set and NETCONF edit-config become, and what is sent down to a target.
type Edit struct {
	Ops []Op
	// User is who asked. The server fills it in.
	User string
	// Epoch is the writer's election ID in gNMI master arbitration, or zero.
	Epoch uint64
}

// An Op is one step of an edit.
type Op struct {
	Verb  Verb
	Table *yang.Table
	// Row has at least its keys. Only Remove may leave it nil, for every row.
	Row yang.Row
	// Column narrows Remove to one leaf.
	Column *yang.Column
}

// A Verb is what an Op does.
type Verb uint8

// What an Op does.
const (
	Merge     Verb = iota + 1 // Sets the leaves that Row has, and makes the row if need be.
	Overwrite                 // Makes the row exactly Row.
	Remove                    // Removes what is there, if anything.
)

// Op returns the step that applies the verb to a row.
func (v Verb) Op(row yang.Row) Op { return Op{Verb: v, Table: yang.TableOf(row), Row: row} }

// An Editor applies edits to the tables that it owns, and has published their
// outcome when it returns. It may be called from several goroutines.
type Editor interface {
	Edit(context.Context, Edit) error
}

// The reasons for refusing an edit, which every protocol carries both ways. A
// refused edit has changed nothing; after any other error the outcome is unknown.
var (
	ErrInvalid     = errors.New("invalid")           // The edit is wrong in itself.
	ErrDenied      = errors.New("permission denied") // The user may not write.
	ErrConflict    = errors.New("conflict")          // It contradicts the present state.
	ErrFenced      = errors.New("fenced")            // A higher epoch has been seen.
	ErrExhausted   = errors.New("exhausted")         // There is not enough of something.
	ErrUnavailable = errors.New("unavailable")       // It may work later.
)

type refusal struct {
	error
	reason error
}

func (r refusal) Unwrap() []error { return []error{r.error, r.reason} }

// Refuse returns an error that has the given text and matches reason in errors.Is.
func Refuse(reason error, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), reason}
}

// Apply returns base as the edit leaves it, with secrets kept. Every row that it
// changes has passed the model's constraints; the error matches ErrInvalid.
func (e Edit) Apply(base *Snapshot) (*Snapshot, error) {
	txn := base.Begin()
	for _, op := range e.Ops {
		if err := op.apply(txn); err != nil {
			return nil, refusal{err, ErrInvalid}
		}
	}

	delta := Delta{Before: base, After: txn.Snapshot()}
	for table := range delta.Tables() {
		for _, row := range delta.Rows(table) {
			if row == nil {
				continue
			}
			if err := validate(table, row); err != nil {
				return nil, refusal{err, ErrInvalid}
			}
		}
	}
	return delta.After, nil
}

func (op Op) apply(txn *Txn) error {
	table := op.Table
	switch {
	case !table.Config:
		return fmt.Errorf("%s is state, and cannot be written", table.Path())
	case op.Verb == Remove && op.Row == nil && op.Column == nil:
		txn.Clear(table)
		return nil
	case yang.TableOf(op.Row) != table:
		return fmt.Errorf("the edit of %s names no row", table.Path())
	case op.Verb == Remove && op.Column != nil && op.Column.Key:
		return fmt.Errorf("%s is a key; remove the whole row", op.Column.Path())
	}

	old := txn.Row(table, KeyOf(op.Row))
	switch {
	case op.Verb == Remove && (op.Column == nil || old == nil):
		txn.Delete(op.Row)
		return nil
	case op.Verb == Remove:
		old = table.Clone(old)
		op.Column.Clear(old)
		putUnlessEmpty(txn, table, old)
	case op.Verb == Merge && old != nil:
		putUnlessEmpty(txn, table, merged(table, old, op.Row))
	default:
		putUnlessEmpty(txn, table, op.Row)
	}
	return nil
}

func merged(table *yang.Table, old, update yang.Row) yang.Row {
	row := table.Clone(old)
	for _, column := range table.Columns {
		if v, ok := column.Get(update); ok {
			column.Set(row, v)
		}
	}
	return row
}

// putUnlessEmpty keeps to YANG, where a container with no leaves does not exist.
func putUnlessEmpty(txn *Txn, table *yang.Table, row yang.Row) {
	if len(table.Keys) == 0 && table.Equal(row, table.New()) {
		txn.Delete(row)
	} else {
		txn.Put(row)
	}
}

func validate(table *yang.Table, row yang.Row) error {
	for _, column := range table.Columns {
		v, ok := column.Get(row)
		switch {
		case !ok && (column.Key || column.Mandatory):
			return fmt.Errorf("%s is required", column.Path())
		case !ok:
		case column.Kind == yang.String && text.Clean(v.Text) != v.Text:
			return fmt.Errorf("%s must be one line of UTF-8 without control characters", column.Path())
		default:
			if err := column.Check(v); err != nil {
				return err
			}
		}
	}

	// ygot quotes the values that it refuses, so it is not shown the secrets.
	if err := withoutSecrets(table, row).Validate(); err != nil {
		return fmt.Errorf("%s: %s", table.Path(), strings.Join(strings.Fields(err.Error()), " "))
	}
	return nil
}
