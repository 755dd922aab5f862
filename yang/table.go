package yang

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/text"
)

// A Table describes a container or a list.
type Table struct {
	Module      *Module
	Name        string
	Object      string // The start of its descriptors in the MIB.
	Arc         uint32
	Config      bool  // Whether clients may write it.
	ServedBy    Roles // Those in whose own tree it can be.
	PassedUp    bool  // Whether a controller reads it of each domain.
	Description string

	Columns []*Column // In order of arc, which puts the keys first.
	Keys    []*Column // In index order; empty for a container.

	// New returns an empty row. Clone returns a copy of a row whose leaves can
	// be set without changing the original.
	New   func() Row
	Clone func(Row) Row

	equal  func(a, b Row) bool
	byName map[string]*Column
}

// Path returns the table's schema path, such as /compute/remote.
func (t *Table) Path() string { return "/" + t.Module.Root + "/" + t.Name }

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column { return t.byName[name] }

// ColumnFor returns a column of the table whose rows have type R. The name is
// the program's own, so it panics if there is none.
func ColumnFor[R Row](name string) *Column {
	column := TableFor[R]().Column(name)
	if column == nil {
		panic("the model lacks " + TableFor[R]().Path() + "/" + name)
	}
	return column
}

// Equal reports whether two rows of the table have the same leaves.
func (t *Table) Equal(a, b Row) bool { return a == b || t.equal(a, b) }

// Convert gives a row the leaves of another that have the same names, as those of one grouping do.
func Convert[To Row](from Row, to To) To {
	for _, column := range TableOf(from).Columns {
		v, has := column.Get(from)
		if same := TableOf(to).Column(column.Name); has && same != nil {
			same.Set(to, v)
		}
	}
	return to
}

// A Kind is the type of a column.
type Kind uint8

// The kinds of column. SMI has no signed 64-bit or floating type, so neither
// has the model.
const (
	String  Kind = iota + 1 // UTF-8, in Value.Text.
	Binary                  // Octets, in Value.Text.
	Bool                    // 0 or 1.
	Enum                    // The value that the YANG enum states.
	Uint32                  // A gauge or an identifier.
	Uint64                  // A gauge.
	Counter                 // 64 bits that only rise.
)

// A Value is the content of a leaf: Text for String and Binary, else Number.
type Value struct {
	Text   string
	Number uint64
}

// A Column describes a leaf.
type Column struct {
	Table       *Table
	Name        string
	Object      string // The descriptor in the MIB.
	Arc         uint32
	Kind        Kind
	Enums       []string // For Enum, the names of the values 1, 2 and so on.
	MaxLength   int      // For String and Binary, in bytes.
	Units       string
	Description string

	Key       bool
	Mandatory bool
	Secret    bool // Written, never read back: no store's snapshot holds it.

	// Get, Set and Clear reach the leaf in a row of the column's table, without
	// reflection. Get reports whether the leaf is present.
	Get   func(Row) (Value, bool)
	Set   func(Row, Value)
	Clear func(Row)
}

// Path returns the column's schema path, such as /compute/local/name.
func (c *Column) Path() string { return c.Table.Path() + "/" + c.Name }

// Fit returns text from anywhere as a value of the column: one safe line, cut to
// its length. A key that is cut ends in its digest, if there is room for one, so
// that different keys stay different.
func (c *Column) Fit(s string) string {
	const digestRoom = 32
	if c.Key && c.MaxLength >= digestRoom {
		return text.Shorten(text.Clean(s), c.MaxLength)
	}
	return text.Truncate(text.Clean(s), c.MaxLength)
}

// Fits reports whether text can be a value of the column as it is.
func (c *Column) Fits(s string) bool { return c.Fit(s) == s }

// Differs reports whether the leaf differs between two rows.
func (c *Column) Differs(a, b Row) bool {
	inA, hasA := c.Get(a)
	inB, hasB := c.Get(b)
	return hasA != hasB || inA != inB
}

// Format returns a value in YANG's canonical form, as in XML and in gNMI keys.
func (c *Column) Format(v Value) string {
	switch c.Kind {
	case String:
		return v.Text
	case Binary:
		return base64.StdEncoding.EncodeToString([]byte(v.Text))
	case Bool:
		return strconv.FormatBool(v.Number != 0)
	case Enum:
		if v.Number-1 < uint64(len(c.Enums)) {
			return c.Enums[v.Number-1]
		}
	}
	return strconv.FormatUint(v.Number, 10)
}

// Parse is the inverse of Format. Its result has passed Check.
func (c *Column) Parse(s string) (Value, error) {
	var v Value
	switch c.Kind {
	case String:
		v.Text = s
	case Binary:
		octets, err := base64.StdEncoding.DecodeString(s)
		if err != nil {
			return Value{}, c.wants("base64")
		}
		v.Text = string(octets)
	case Bool:
		if s != "true" && s != "false" {
			return Value{}, c.wants("true or false")
		}
		v.Number = boolNumber(s == "true")
	case Enum:
		for i, name := range c.Enums {
			if name == s {
				v.Number = uint64(i + 1)
			}
		}
	default:
		var err error
		if v.Number, err = strconv.ParseUint(strings.TrimPrefix(s, "+"), 10, 64); err != nil {
			return Value{}, c.wants("an unsigned whole number")
		}
	}
	return v, c.Check(v)
}

// Check reports whether a value fits the column's kind and length. Decoders
// call it before Set. The error never quotes the value, which may be a secret.
func (c *Column) Check(v Value) error {
	switch {
	case len(v.Text) > c.MaxLength:
		return c.wants(fmt.Sprintf("at most %d bytes", c.MaxLength))
	case c.Kind == Bool && v.Number > 1:
		return c.wants("true or false")
	case c.Kind == Enum && v.Number-1 >= uint64(len(c.Enums)):
		return c.wants("one of " + strings.Join(c.Enums, ", "))
	case c.Kind == Uint32 && v.Number > math.MaxUint32:
		return c.wants("a number below 2^32")
	}
	return nil
}

func (c *Column) wants(what string) error { return fmt.Errorf("%s must be %s", c.Path(), what) }
