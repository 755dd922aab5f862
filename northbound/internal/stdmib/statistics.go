package stdmib

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

type counts = *yang.ComputeStatistics

// statistics returns lldpStatistics. Time stamps count from started.
func statistics(started time.Time) []objects.Object {
	group := LLDPRoot.Child(1, 2)
	sent := view[counts]{entry: group.Child(6, 1)}.objects(columns[counts]{
		2: counter(counts.GetFramesOut),
	})
	received := view[counts]{entry: group.Child(7, 1)}.objects(columns[counts]{
		2: counter(counts.GetFramesDiscarded),
		3: counter(counts.GetFramesInErrors),
		4: counter(counts.GetFramesIn),
		5: counter(counts.GetTlvsDiscarded),
		6: counter(counts.GetTlvsUnrecognized),
		7: func(c counts) value { return zeroBased(c.GetAgeouts()) },
	})

	lastChange := objects.Scalar(group.Child(1), func(s *mib.Snapshot) value {
		var latest uint32
		for c := range mib.All[counts](s) {
			latest = max(latest, c.GetLastChange())
		}
		return uptimeAt(latest, started)
	})

	return slices.Concat(sent, received, []objects.Object{
		lastChange,
		total(group.Child(2), counts.GetInserts),
		total(group.Child(3), counts.GetDeletes),
		total(group.Child(4), counts.GetDrops),
		total(group.Child(5), counts.GetAgeouts),
	})
}

func counter(get func(counts) uint64) func(counts) value {
	return func(c counts) value { return snmpwire.Counter32(get(c)) }
}

// zeroBased returns a ZeroBasedCounter32 (RFC 2021), which is sent as a gauge.
func zeroBased(n uint64) value { return snmpwire.Gauge32(uint32(n)) }

// total returns a scalar that sums a count over the ports.
func total(name oid, get func(counts) uint64) objects.Object {
	return objects.Scalar(name, func(s *mib.Snapshot) value {
		var sum uint64
		for c := range mib.All[counts](s) {
			sum += get(c)
		}
		return zeroBased(sum)
	})
}
