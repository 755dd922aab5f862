package infiniband

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/yang"
)

// The error counters that tell of a cable. The others tell of routing or of congestion.
const (
	symbolErrors = iota
	linkRecoveries
	linkDowns
	receiveErrors
	integrityErrors
	numCounters
)

var counters = [numCounters]struct {
	name string
	max  uint64 // At which it stops, unless the port has the extended counters.
}{
	symbolErrors:    {name: "SymbolErrorCounter", max: math.MaxUint16},
	linkRecoveries:  {name: "LinkErrorRecoveryCounter", max: math.MaxUint8},
	linkDowns:       {name: "LinkDownedCounter", max: math.MaxUint8},
	receiveErrors:   {name: "PortRcvErrors", max: math.MaxUint16},
	integrityErrors: {name: "LocalLinkIntegrityErrors", max: 15},
}

// counts are one port's.
type counts [numCounters]uint64

// A reading is what one run of ibqueryerrors has found. It lists no port that has no errors.
type reading struct {
	// ports go by a switch's GUID, or by that of an adapter's port.
	ports map[socket]counts
	// whole is false if some port may not have answered.
	whole bool
}

var (
	errorsLine = pattern.New(`^\s*GUID 0x([0-9a-fA-F]{1,16}) port (\d+):`)
	errorCount = pattern.New(`\[(\w+) == (\d+)`)
)

func parseCounters(r io.Reader) (reading, error) {
	read := reading{ports: map[socket]counts{}}

	lines := bufio.NewScanner(io.LimitReader(r, maxBytes))
	for lines.Scan() && len(read.ports) <= 2*maxCables {
		line := lines.Text()
		read.whole = read.whole || strings.HasPrefix(line, "## Summary")

		if parts := errorsLine.FindStringSubmatch(line); parts != nil {
			id, number := (&cursor{rest: parts[1]}).guid(), (&cursor{rest: parts[2]}).portNumber()
			read.ports[socket{chip: id, number: number}] = countsIn(line)
		}
	}

	if !read.whole {
		return reading{}, errors.Join(errors.New("its output has no summary"), lines.Err())
	}
	return read, nil
}

func countsIn(line string) (found counts) {
	for _, parts := range errorCount.Regexp().FindAllStringSubmatch(line, -1) {
		for i, counter := range counters {
			if counter.name == parts[1] {
				found[i], _ = strconv.ParseUint(parts[2], 10, 64)
			}
		}
	}
	return found
}

// A tally follows the ports that have errors.
type tally struct {
	ports map[socket]*troubled
	// clean has the ports that the last reading showed to have none.
	clean map[socket]bool
	read  time.Time
}

type troubled struct {
	counts counts
	meter  portrate.Meter
}

// take accounts for a reading of the ports of a sweep, and returns their rows.
func (t *tally) take(now time.Time, read reading, s *sweep) (rows []*yang.TopologySweptPort) {
	ports, clean := map[socket]*troubled{}, map[socket]bool{}

	for at, c := range s.at {
		near, far := c.from(at)
		p, found := t.ports[at], read.ports[socket{chip: near.port, number: near.number}]

		switch answered := found != (counts{}) || read.whole && !c.kept; {
		case !answered && p == nil:
			continue
		case !answered:
			found = p.counts
		case found == counts{}:
			clean[at] = true
			continue
		case p == nil && t.clean[at], p != nil && p.wasCleared(found):
			p = &troubled{}
			p.sample(t.read, counts{})
		case p == nil:
			p = &troubled{} // Its errors may be years old.
		}

		ports[at], rows = p, append(rows, p.row(near, far, p.sample(now, found)))
	}

	t.ports, t.clean, t.read = ports, clean, now
	return rows
}

// wasCleared reports whether a counter has fallen. These stop at their maximum, and never wrap.
func (p *troubled) wasCleared(now counts) bool {
	for i := range now {
		if now[i] < p.counts[i] {
			return true
		}
	}
	return false
}

func (p *troubled) sample(now time.Time, found counts) *yang.ComputePortRates {
	p.counts = found
	_, rates := p.meter.Read(now, []portrate.Sample{{Counters: &yang.ComputePortCounters{
		SymbolErrors:   new(found[symbolErrors]),
		LinkRecoveries: new(found[linkRecoveries] + found[integrityErrors]),
		CarrierChanges: new(2 * found[linkDowns]),
		InErrors:       new(found[receiveErrors]),
	}}})
	return rates[0]
}

func (p *troubled) row(near, far end, rates *yang.ComputePortRates) *yang.TopologySweptPort {
	var texts, saturated []string
	for i, count := range p.counts {
		if count > 0 {
			texts = append(texts, fmt.Sprintf("%s=%d", counters[i].name, count))
		}
		if count == counters[i].max {
			saturated = append(saturated, counters[i].name)
		}
	}

	row := &yang.TopologySweptPort{
		Node: new(near.guid.String()), Number: new(uint32(near.number)),
		Peer: new(far.guid.String()), PeerNumber: new(uint32(far.number)),
		Counters: new(strings.Join(texts, " ")),
		Errors:   rates.Errors, CarrierChanges: rates.CarrierChanges,
	}
	if saturated != nil {
		row.Saturated = new(strings.Join(saturated, " "))
	}
	return row
}
