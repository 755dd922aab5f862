package lldpmib

import "github.com/rackvane/rackvane/internal/wire/snmpwire"

// timetra is where Nokia's SR OS keeps its neighbours: LLDP-MIB's columns under
// LLDP-V2-MIB's index. What the router says of itself is in LLDP-MIB.
//
// Its table of local ports has each once for every group address. Only the descriptions
// are read, which begin with the ports' names, for a view that hides IF-MIB.
var timetra = version{
	name:          "TIMETRA-LLDP-MIB",
	root:          snmpwire.OID{1, 3, 6, 1, 4, 1, 6527, 3, 1, 2, 59},
	locals:        version1.locals,
	remotes:       snmpwire.OID{1, 3, 6, 1, 4, 1, 6527, 3, 1, 2, 59, 4},
	descriptions:  snmpwire.OID{1, 3, 6, 1, 4, 1, 6527, 3, 1, 2, 59, 3, 1, 1, 4},
	notifications: snmpwire.OID{1, 3, 6, 1, 4, 1, 6527, 3, 1, 3, 59},
	ifIndex:       true,
}
