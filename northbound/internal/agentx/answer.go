package agentx

import (
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/northbound/internal/objects"
)

// answer returns the payload of the Response to a master's request (7.2).
func answer(view objects.View, h header, d *decoder) payload {
	if h.flags&flagContext != 0 {
		return response(statusContext, 0)
	}

	var nonRepeaters, repetitions uint16
	switch h.kind {
	case typeGet, typeGetNext:
		nonRepeaters = maxRanges
	case typeGetBulk:
		nonRepeaters, repetitions = d.pair()
	case typeTestSet:
		return response(statusNotWritable, 1)
	default:
		return response(statusProcessing, 0)
	}

	ranges := d.ranges()
	switch {
	case d.failed:
		return response(statusParse, 0)
	case len(ranges) > maxRanges:
		return response(statusTooBig, 0)
	}

	found := view.Bulk(ranges, int(nonRepeaters), int(repetitions))
	if h.kind == typeGet {
		found = get(view, ranges)
	}

	p := response(0, 0)
	for name, value := range found {
		fitted := p
		p = p.varbind(name, value)
		if len(p) <= maxPayload {
			continue
		}
		if h.kind == typeGetBulk {
			return fitted
		}
		return response(statusTooBig, 0)
	}
	return p
}

func get(view objects.View, ranges []objects.Range) objects.Instances {
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		for _, r := range ranges {
			if !yield(r.Start, view.Get(r.Start)) {
				return
			}
		}
	}
}

// response starts a Response. Its sysUpTime means something only from a master.
func response(s status, index uint16) payload {
	return make(payload, 0, 256).uint32(0).pair(uint16(s), index)
}
