package snmpwire

import (
	"testing"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/yang"
)

func TestSetLeafChecksWhatADeviceSends(t *testing.T) {
	table, row := yang.TableFor[*yang.ComputeLocal](), &yang.ComputeLocal{}
	for _, c := range []struct {
		leaf  string
		value Value
	}{
		{"name", Integer(1)},
		{"name", Value{Type: gosnmp.NoSuchInstance}},
		{"offer", Integer(0)},
		{"offer", Integer(3)},
		{"state", Integer(0)},
		{"state", Integer(-1)},
		{"graphics-max", Counter64(1)},
	} {
		if SetLeaf(table.Column(c.leaf), row, c.value) == nil {
			t.Errorf("%s took %+v", c.leaf, c.value)
		}
	}
	if err := SetLeaf(table.Column("name"), row, Octets("a\x1b[2J\xff\x00")); err != nil || row.GetName() != "a\ufffd[2J\ufffd" {
		t.Errorf("got %q, %v", row.GetName(), err)
	}
}
