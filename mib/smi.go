package mib

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

//go:embed RACKVANE-MIB.txt
var smiText string

// An Enterprise is the private enterprise number under which the MIB lies.
// Zero stands for DefaultEnterprise.
type Enterprise uint32

// DefaultEnterprise is IANA's number for documentation (RFC 5612). Production
// wants an assigned one.
const DefaultEnterprise Enterprise = 32473

func (e Enterprise) number() uint32 {
	if e == 0 {
		e = DefaultEnterprise
	}
	return uint32(e)
}

// Text returns RACKVANE-MIB in SMIv2.
func (e Enterprise) Text() string {
	const root = "{ enterprises %d }"
	return strings.Replace(smiText, fmt.Sprintf(root, DefaultEnterprise), fmt.Sprintf(root, e.number()), 1)
}

// Root returns the object identifier of the whole MIB.
func (e Enterprise) Root() []uint32 { return []uint32{1, 3, 6, 1, 4, 1, e.number(), 1} }

// Table returns the object identifier under which a table's columns lie: that
// of a list's entry, or of a container.
func (e Enterprise) Table(t *yang.Table) []uint32 {
	oid := append(e.Root(), t.Module.Arc, t.Arc)
	if len(t.Keys) > 0 {
		oid = append(oid, 1)
	}
	return oid
}

// Column returns a column's object identifier, without an index.
func (e Enterprise) Column(c *yang.Column) []uint32 { return append(e.Table(c.Table), c.Arc) }

// Notification returns the value of snmpTrapOID for a notification.
func (e Enterprise) Notification(n *yang.Notification) []uint32 {
	return append(e.Root(), n.Table.Module.Arc, 0, n.Arc)
}
