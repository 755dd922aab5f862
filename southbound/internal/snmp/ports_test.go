package snmp

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var firstPort = new(uint32(1))

func TestRisingErrorsChangeOnlyCountersAndRates(t *testing.T) {
	t.Parallel()
	ifInErrors := snmpwire.OID{1, 3, 6, 1, 2, 1, 2, 2, 1, 14, 1}
	var errors atomic.Uint64
	address := snmprec.Serve(t, loopback, func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
		answer, status := leaf.GetBulk(after, repetitions)
		answer = slices.Clone(answer)
		for i := range answer {
			if slices.Equal(answer[i].Name, ifInErrors) {
				answer[i].Value.Number += errors.Load()
			}
		}
		return answer, status
	})

	latest := follow(t, open(t, newTestDriver(t, rackvane.Poller{}, 50*time.Millisecond), address))
	awaitNeighbors(t, latest, 12)
	before := latest.Load()
	if port := mib.Get(before, &yang.ComputePort{Index: firstPort}); port.GetSpeed() != 400_000 || port.GetMtu() != 9216 || port.LastChange == nil {
		t.Errorf("got %s", fixture.Describe(port))
	}

	errors.Store(7)
	testenv.Eventually(t, func() error {
		if got := mib.Get(latest.Load(), &yang.ComputePortRates{Index: firstPort}).GetErrors(); got != 7 {
			return fmt.Errorf("%d errors, want 7", got)
		}
		return nil
	})
	for table := range (mib.Delta{Before: before, After: latest.Load()}).Tables() {
		if table != yang.TableFor[*yang.ComputePortCounters]() && table != yang.TableFor[*yang.ComputePortRates]() {
			t.Errorf("%s changed", table.Path())
		}
	}
}

func TestAnAgentThatFailsOnACounterKeepsTheRest(t *testing.T) {
	t.Parallel()
	etherLike := snmpwire.OID{1, 3, 6, 1, 2, 1, 10, 7}
	address := snmprec.Serve(t, loopback, failing(gosnmp.GenErr, func(after snmpwire.OID, _ int) bool { return after.HasPrefix(etherLike) }))
	opened := open(t, newTestDriver(t, rackvane.Poller{}, time.Hour), address)

	got, err := once(t.Context(), opened)
	counters := mib.Get(got, &yang.ComputePortCounters{Index: firstPort})
	if err != nil || counters.InErrors == nil || counters.CrcErrors != nil || opened.(*device).history().repetitions != maxRepetitions {
		t.Errorf("got %v, and %s", err, fixture.Describe(counters))
	}
}
