package stdmib

import (
	"cmp"
	"runtime"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

// System describes a process as SNMPv2-MIB's system group does.
type System struct {
	Role, Name, Contact, Location string

	ID     snmpwire.OID
	Uptime func() uint32
}

// Objects returns the system group.
func (s System) Objects() []objects.Object {
	const endToEndAndApplications = 1<<3 | 1<<6
	group := oid{1, 3, 6, 1, 2, 1, 1}
	return []objects.Object{
		objects.Constant(group.Child(1), display("rackvane "+s.Role+" on "+runtime.GOOS+"/"+runtime.GOARCH)),
		objects.Constant(group.Child(2), snmpwire.ObjectID(s.ID)),
		objects.Scalar(group.Child(3), func(*mib.Snapshot) value { return snmpwire.TimeTicks(s.Uptime()) }),
		objects.Constant(group.Child(4), display(s.Contact)),
		// Managers match sysName with the name that neighbours heard.
		objects.Scalar(group.Child(5), func(now *mib.Snapshot) value {
			return display(cmp.Or(mib.Get(now, &yang.ComputeLocal{}).GetName(), s.Name))
		}),
		objects.Constant(group.Child(6), display(s.Location)),
		objects.Constant(group.Child(7), snmpwire.Integer(endToEndAndApplications)),
		objects.Constant(group.Child(8), snmpwire.TimeTicks(0)), // sysORLastChange
	}
}
