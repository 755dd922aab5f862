package portrate

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rackvane/rackvane/yang"
)

type counters = yang.ComputePortCounters

// A rig samples one port.
type rig struct {
	Meter
	now      time.Time
	counters *counters
	rates    *yang.ComputePortRates
	// renewals counts the samples that changed either row.
	renewals int
}

func newRig(period time.Duration) *rig {
	return &rig{Meter: Meter{Period: period}, now: time.Unix(1_800_000_000, 0)}
}

func (r *rig) sample(after time.Duration, s Sample) {
	if s.Counters == nil {
		s.Counters = new(counters)
	}
	s.Counters.Index = new(uint32(1))
	r.now = r.now.Add(after)

	counters, rates := r.Read(r.now, []Sample{s})
	if counters[0] != r.counters || rates[0] != r.rates {
		r.renewals++
	}
	r.counters, r.rates = counters[0], rates[0]
}

func (r *rig) count(after time.Duration, c counters) { r.sample(after, Sample{Counters: &c}) }

func n(v uint64) *uint64 { return &v }

const unknown = -1

func want(t *testing.T, leaf string, got *uint32, wanted int64) {
	t.Helper()
	value := int64(unknown)
	if got != nil {
		value = int64(*got)
	}
	if value != wanted {
		t.Errorf("%s is %d, want %d", leaf, value, wanted)
	}
}

func TestRatesNeedTwoSamplesOfTheirCounter(t *testing.T) {
	r := newRig(0)
	r.count(0, counters{InOctets: n(5e12), InErrors: n(900)})
	want(t, "in-traffic", r.rates.InTraffic, unknown)
	want(t, "errors", r.rates.Errors, unknown)

	r.count(10*time.Second, counters{InOctets: n(5e12 + 1234e8), InErrors: n(900), OutOctets: n(7e12)})
	want(t, "in-traffic", r.rates.InTraffic, 99_000)
	want(t, "errors", r.rates.Errors, 0)
	want(t, "out-traffic", r.rates.OutTraffic, unknown)
	want(t, "carrier-changes", r.rates.CarrierChanges, unknown)
	want(t, "sampled", r.counters.Sampled, r.now.Unix())
}

func TestAnIdlePortChangesNoRowAndABusyOneOnceAPeriod(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		octets, errors uint64 // At most, in each sample.
		least, most    int
	}{
		"idle":           {octets: 3000},
		"busy":           {octets: 5e11, least: 60, most: 60},
		"busy, in error": {octets: 5e11, errors: 100, least: 60, most: 65},
	} {
		r := newRig(time.Minute)
		var octets, errors uint64
		for i := range 2 + 360 {
			if i == 2 {
				r.renewals = 0
			}
			octets, errors = octets+random.Uint64N(c.octets), errors+random.Uint64N(c.errors+1)
			r.count(10*time.Second, counters{InOctets: n(octets), InErrors: n(errors), InDiscards: n(uint64(i))})
		}

		if r.renewals < c.least || r.renewals > c.most {
			t.Errorf("%s: %d renewals in an hour, want %d to %d", name, r.renewals, c.least, c.most)
		}
	}
}

func TestTroubleShowsAtOnceAndLeavesWithTheWindow(t *testing.T) {
	r := newRig(time.Minute)
	for range 2 {
		r.count(10*time.Second, counters{CarrierChanges: n(1), InErrors: n(50), CrcErrors: n(40)})
	}

	after := counters{CarrierChanges: n(5), InErrors: n(57), CrcErrors: n(47)}
	r.count(time.Second, after)
	want(t, "carrier-changes", r.rates.CarrierChanges, 4)
	want(t, "errors", r.rates.Errors, 7)
	want(t, "last-error", r.rates.LastError, r.now.Unix())

	r.count(Window-time.Minute, after)
	want(t, "errors", r.rates.Errors, 7)

	r.count(time.Minute, after)
	want(t, "carrier-changes", r.rates.CarrierChanges, 0)
	want(t, "errors", r.rates.Errors, 0)
	want(t, "last-error", r.rates.LastError, unknown)
}

func TestAFlapBetweenPollsIsSeenByTheLastChange(t *testing.T) {
	r := newRig(0)
	for _, step := range []struct {
		Sample
		changes int64
	}{
		{Sample: Sample{Up: new(true), LastChange: 100}, changes: unknown},
		{Sample: Sample{Up: new(true), LastChange: 100}, changes: 0},
		{Sample: Sample{Up: new(true), LastChange: 900}, changes: 2},
		{Sample: Sample{Up: new(false), LastChange: 950}, changes: 3},
		{Sample: Sample{Up: new(true), LastChange: 5, Restarted: true}, changes: 3},
	} {
		r.sample(30*time.Second, step.Sample)
		want(t, "carrier-changes", r.rates.CarrierChanges, step.changes)
	}
}

func TestACounterThatFalls(t *testing.T) {
	const nearEnd = math.MaxUint32 - 4
	for name, c := range map[string]struct {
		before, after counters
		restarted     bool
		errors        int64
	}{
		"wraps":   {before: counters{InErrors: n(nearEnd)}, after: counters{InErrors: n(5)}, errors: 10},
		"cleared": {before: counters{InErrors: n(9000)}, after: counters{InErrors: n(5)}, errors: unknown},
		"cleared near its end": {
			before: counters{InErrors: n(nearEnd), InOctets: n(1e15)},
			after:  counters{InErrors: n(5), InOctets: n(10)},
			errors: unknown,
		},
		"restarted": {before: counters{InErrors: n(1)}, after: counters{InErrors: n(500)}, restarted: true, errors: unknown},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(0)
			r.count(0, c.before)
			want(t, "discontinuity", r.counters.Discontinuity, unknown)

			r.sample(time.Minute, Sample{Counters: &c.after, Restarted: c.restarted})
			want(t, "errors", r.rates.Errors, c.errors)
			want(t, "discontinuity", r.counters.Discontinuity, r.now.Unix())
		})
	}
}

func TestPausingLastsUntilABreak(t *testing.T) {
	r := newRig(0)
	r.count(0, counters{InPauses: n(0), Paused: n(0)})
	began := r.now.Unix()

	r.count(10*time.Second, counters{InPauses: n(5000), Paused: n(4e6)})
	want(t, "paused", r.rates.Paused, 40)

	r.count(10*time.Second, counters{InPauses: n(9000), Paused: n(24e6)})
	want(t, "in-pauses", r.rates.InPauses, 400)
	want(t, "paused", r.rates.Paused, 100)
	want(t, "pausing-since", r.rates.PausingSince, began)

	r.count(10*time.Second, counters{InPauses: n(9003), Paused: n(24e6)})
	want(t, "pausing-since", r.rates.PausingSince, unknown)
}

func TestAnIndexThatGoesToAnotherInterfaceStartsAnew(t *testing.T) {
	r := newRig(0)
	r.count(0, counters{Name: new("eth0"), InErrors: n(0)})
	r.count(time.Minute, counters{Name: new("eth1"), InErrors: n(700)})

	want(t, "errors", r.rates.Errors, unknown)
	if r.rates.GetName() != "eth1" {
		t.Errorf("the rates are those of %q", r.rates.GetName())
	}
}
