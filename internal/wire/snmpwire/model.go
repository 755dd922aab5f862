package snmpwire

import (
	"fmt"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// The two objects that begin every notification (RFC 3416, 4.2.6).
var (
	SysUpTime = OID{1, 3, 6, 1, 2, 1, 1, 3, 0}
	TrapOID   = OID{1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0}
)

// Readable reports whether a column has instances. Keys are only in the index.
func Readable(c *yang.Column) bool { return !c.Key && !c.Secret }

func typeOf(c *yang.Column) gosnmp.Asn1BER {
	switch c.Kind {
	case yang.String, yang.Binary:
		return gosnmp.OctetString
	case yang.Bool, yang.Enum:
		return gosnmp.Integer
	case yang.Uint32:
		return gosnmp.Gauge32
	default:
		return gosnmp.Counter64
	}
}

// Leaf returns a row's leaf as SNMP shows it: the zero Value if it is absent.
func Leaf(c *yang.Column, row yang.Row) Value {
	v, present := c.Get(row)
	switch {
	case !present:
		return Value{}
	case c.Kind == yang.Bool:
		return Truth(v.Number != 0)
	}
	return Value{Type: typeOf(c), Number: v.Number, Octets: v.Text}
}

// SetLeaf is the inverse of Leaf, for a value from the network: it cleans text,
// and refuses a value that the column cannot hold.
func SetLeaf(c *yang.Column, row yang.Row, value Value) error {
	if value.Type != typeOf(c) {
		return fmt.Errorf("%s must be of type %v, not %v", c.Object, typeOf(c), value.Type)
	}

	v := yang.Value{Number: value.Number, Text: value.Octets}
	switch c.Kind {
	case yang.String:
		v.Text = text.Truncate(text.Clean(v.Text), c.MaxLength)
	case yang.Bool:
		v.Number = 2 - v.Number // true is 1 and false 2; any other fails the check
	}

	if err := c.Check(v); err != nil {
		return err
	}
	c.Set(row, v)
	return nil
}
