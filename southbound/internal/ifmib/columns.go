package ifmib

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

// An Agent is a device's SNMP agent, for the length of one poll.
type Agent interface {
	// Walk yields the values under prefix, each with the rest of its name.
	// After a failure it yields nothing more.
	Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value]
	// Err returns the failure, if there was one.
	Err() error
}

var (
	sysUpTime = snmpwire.OID{1, 3, 6, 1, 2, 1, 1, 3}

	ifEntry       = snmpwire.OID{1, 3, 6, 1, 2, 1, 2, 2, 1}
	ifMtu         = ifEntry.Child(4)
	ifSpeed       = ifEntry.Child(5)
	ifAdminStatus = ifEntry.Child(7)
	ifLastChange  = ifEntry.Child(9)
	ifInOctets    = ifEntry.Child(10)
	ifInDiscards  = ifEntry.Child(13)
	ifInErrors    = ifEntry.Child(14)
	ifOutOctets   = ifEntry.Child(16)
	ifOutDiscards = ifEntry.Child(19)
	ifOutErrors   = ifEntry.Child(20)

	ifXEntry                   = snmpwire.OID{1, 3, 6, 1, 2, 1, 31, 1, 1, 1}
	ifHCInOctets               = ifXEntry.Child(6)
	ifHCOutOctets              = ifXEntry.Child(10)
	ifHighSpeed                = ifXEntry.Child(15)
	ifCounterDiscontinuityTime = ifXEntry.Child(19)

	dot3StatsFCSErrors = snmpwire.OID{1, 3, 6, 1, 2, 1, 10, 7, 2, 1, 3}
	dot3InPauseFrames  = snmpwire.OID{1, 3, 6, 1, 2, 1, 10, 7, 10, 1, 3}
	dot3OutPauseFrames = snmpwire.OID{1, 3, 6, 1, 2, 1, 10, 7, 10, 1, 4}

	// A request is a pause that the port sends, and an indication one that it receives.
	ieee8021PfcRequests    = snmpwire.OID{1, 3, 111, 2, 802, 1, 1, 21, 1, 1, 1, 2}
	ieee8021PfcIndications = snmpwire.OID{1, 3, 111, 2, 802, 1, 1, 21, 1, 1, 1, 3}
)

var numberTypes = []gosnmp.Asn1BER{gosnmp.Integer, gosnmp.Counter32, gosnmp.Gauge32, gosnmp.TimeTicks, gosnmp.Counter64}

// A column holds the numbers that ports have, by ifIndex.
type column map[uint32]*uint64

// A columnReader reads columns for some ports.
type columnReader struct {
	agent Agent
	ports map[uint32]bool
}

func newColumnReader(agent Agent, ports []*yang.ComputePort) columnReader {
	r := columnReader{agent: agent, ports: make(map[uint32]bool, len(ports))}
	for _, port := range ports {
		r.ports[port.GetIndex()] = true
	}
	return r
}

// read stops at the last of the ports, which spares it a router's many subinterfaces.
func (r columnReader) read(prefix snmpwire.OID) column {
	values := make(column, len(r.ports))
	for index, value := range r.agent.Walk(prefix) {
		if len(index) == 1 && r.ports[index[0]] && slices.Contains(numberTypes, value.Type) {
			values[index[0]] = new(value.Number)
		}
		if len(values) == len(r.ports) {
			break
		}
	}
	return values
}

func readUptime(agent Agent) *uint64 {
	for _, value := range agent.Walk(sysUpTime) {
		if slices.Contains(numberTypes, value.Type) {
			return new(value.Number)
		}
	}
	return nil
}

// readState sets the ports' leaves that need no memory, and returns ifLastChange.
func readState(agent Agent, ports []*yang.ComputePort) (lastChanges column) {
	const up, megabit = 1, 1_000_000
	r := newColumnReader(agent, ports)
	mtus, statuses, lastChanges, speeds := r.read(ifMtu), r.read(ifAdminStatus), r.read(ifLastChange), r.read(ifHighSpeed)

	var lowSpeeds column
	for _, port := range ports {
		index := port.GetIndex()
		port.Mtu = positive(mtus[index])
		if status := statuses[index]; status != nil {
			port.Enabled = new(*status == up)
		}
		if port.Up != nil && !*port.Up { // A port without a link gives what it is set to.
			continue
		}

		if port.Speed = positive(speeds[index]); port.Speed != nil {
			continue
		}
		if lowSpeeds == nil {
			lowSpeeds = r.read(ifSpeed)
		}
		if bits := lowSpeeds[index]; bits != nil && *bits < math.MaxUint32 { // It stands at its maximum above 4 Gb/s.
			port.Speed = positive(new(*bits / megabit))
		}
	}
	return lastChanges
}

// positive returns nil for zero, by which devices say that they do not know.
func positive(n *uint64) *uint32 {
	if n == nil || *n == 0 || *n >= math.MaxInt32 {
		return nil
	}
	return new(uint32(*n))
}

// readCounters returns a row for each port, and ifCounterDiscontinuityTime. Packets are
// not read: they are six more columns, and no rate needs them.
func readCounters(agent Agent, ports []*yang.ComputePort, interval time.Duration) ([]*yang.ComputePortCounters, column) {
	r := newColumnReader(agent, ports)

	// Those that every agent has come first, in case it fails on the others.
	inDiscards, inErrors, outDiscards, outErrors := r.read(ifInDiscards), r.read(ifInErrors), r.read(ifOutDiscards), r.read(ifOutErrors)
	inOctets, outOctets, discontinuities := r.read(ifHCInOctets), r.read(ifHCOutOctets), r.read(ifCounterDiscontinuityTime)
	r.addShortOctets(inOctets, ifInOctets, ports, interval)
	r.addShortOctets(outOctets, ifOutOctets, ports, interval)
	fcsErrors, inPauses, outPauses := r.read(dot3StatsFCSErrors), r.read(dot3InPauseFrames), r.read(dot3OutPauseFrames)
	outPFC, inPFC := r.read(ieee8021PfcRequests), r.read(ieee8021PfcIndications)

	rows := make([]*yang.ComputePortCounters, len(ports))
	for i, port := range ports {
		index := port.GetIndex()
		rows[i] = &yang.ComputePortCounters{
			Index:       port.Index,
			Name:        port.Name,
			InOctets:    inOctets[index],
			OutOctets:   outOctets[index],
			InDiscards:  inDiscards[index],
			OutDiscards: outDiscards[index],
			InErrors:    inErrors[index],
			OutErrors:   outErrors[index],
			CrcErrors:   fcsErrors[index],
			InPauses:    portrate.Sum(inPauses[index], inPFC[index]),
			OutPauses:   portrate.Sum(outPauses[index], outPFC[index]),
		}
	}
	return rows, discontinuities
}

// addShortOctets takes a counter of 32 bits where a port has no other, and is so slow
// that this cannot go all the way round between two polls.
func (r columnReader) addShortOctets(octets column, prefix snmpwire.OID, ports []*yang.ComputePort, interval time.Duration) {
	const octetsInAMegabit = 1e6 / 8

	var short column
	for _, port := range ports {
		most := float64(port.GetSpeed()) * octetsInAMegabit * interval.Seconds()
		if octets[port.GetIndex()] != nil || port.Speed == nil || most > math.MaxUint32 {
			continue
		}
		if short == nil {
			short = r.read(prefix)
		}
		octets[port.GetIndex()] = short[port.GetIndex()]
	}
}
