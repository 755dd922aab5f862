package ifmib

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const interval = 30 * time.Second

var start = time.Unix(1_800_000_000, 0)

var columnsByName = map[string]snmpwire.OID{
	"mtu": ifMtu, "speed": ifSpeed, "highSpeed": ifHighSpeed, "admin": ifAdminStatus, "lastChange": ifLastChange,
	"octets32": ifInOctets, "octets": ifHCInOctets, "errors": ifInErrors, "discontinuity": ifCounterDiscontinuityTime,
	"fcs": dot3StatsFCSErrors, "pauses": dot3InPauseFrames, "indications": ieee8021PfcIndications, "requests": ieee8021PfcRequests,
}

// onePort returns a device whose port 1 has values such as "mtu=1500 uptime=9".
func onePort(values string) snmprec.Recording {
	var lines strings.Builder
	for word := range strings.FieldsSeq(values) {
		name, value, _ := strings.Cut(word, "=")
		oid := columnsByName[name].Child(1)
		if name == "uptime" {
			oid = sysUpTime.Child(0)
		}
		fmt.Fprintf(&lines, "%s|70|%s\n", oid, value)
	}
	return snmprec.Parse(lines.String())
}

func poll(t *testing.T, r *Reader, agent Agent, after time.Duration, ports ...*yang.ComputePort) *mib.Snapshot {
	t.Helper()
	if ports == nil {
		ports = []*yang.ComputePort{{Index: new(uint32(1)), Name: new("p1"), Up: new(true)}}
	}
	if err := r.ReadState(agent, ports, start.Add(after)); err != nil {
		t.Fatal(err)
	}

	rows, err := r.ReadCounters(agent, ports, start.Add(after))
	if err != nil {
		t.Fatal(err)
	}

	rows = slices.Clone(rows)
	for _, port := range ports {
		rows = append(rows, port)
	}
	return fixture.Snapshot(rows...)
}

// leaf returns that of port 1, named as TABLE/LEAF, or "-".
func leaf(s *mib.Snapshot, path string) string {
	tableName, name, _ := strings.Cut(path, "/")
	for table := range yang.Tables() {
		for _, row := range s.Rows(table) {
			if table.Name != tableName {
				break
			}
			if value, ok := table.Column(name).Get(row); ok {
				return fmt.Sprint(value.Number)
			}
		}
	}
	return "-"
}

func TestPolls(t *testing.T) {
	for name, tt := range map[string]struct {
		polls []string
		want  string // The leaves after the last.
	}{
		"state":                {[]string{"mtu=9216 highSpeed=400000 admin=2"}, "port/mtu=9216 port/speed=400000 port/enabled=0"},
		"zero is not known":    {[]string{"mtu=0 highSpeed=0 speed=0 lastChange=0 uptime=9"}, "port/mtu=- port/speed=- port/last-change=- port/enabled=-"},
		"ifSpeed stands in":    {[]string{"highSpeed=0 speed=1000000000"}, "port/speed=1000"},
		"but not at its limit": {[]string{"highSpeed=0 speed=4294967295"}, "port/speed=-"},

		"a date does not drift":    {[]string{"lastChange=1000 uptime=7000", "lastChange=1000 uptime=9700"}, "port/last-change=1799999940 port-rates/carrier-changes=0"},
		"a flap between two polls": {[]string{"lastChange=0 uptime=7000", "lastChange=9000 uptime=10000"}, "port/last-change=1800000020 port-rates/carrier-changes=2"},

		"old errors":             {[]string{"errors=900 fcs=800", "errors=900 fcs=800"}, "port-rates/errors=0 port-counters/crc-errors=800"},
		"no counter is no zero":  {[]string{"mtu=1", "mtu=1"}, "port-rates/errors=- port-rates/in-traffic=- port-rates/in-pauses=-"},
		"errors that wrap":       {[]string{"errors=4294967290", "errors=4"}, "port-rates/errors=10"},
		"a restart":              {[]string{"errors=4294967290 lastChange=5 uptime=7000", "errors=4 lastChange=8 uptime=900"}, "port-rates/errors=- port-rates/carrier-changes=-"},
		"one soon after another": {[]string{"errors=1 uptime=500", "errors=9 uptime=900"}, "port-rates/errors=-"},
		"a discontinuity":        {[]string{"errors=1 discontinuity=0", "errors=500 discontinuity=70", "errors=502 discontinuity=70"}, "port-rates/errors=2"},

		"traffic":                   {[]string{"octets=5", "octets=375000000005"}, "port-rates/in-traffic=100000"},
		"32 bits do on a slow port": {[]string{"highSpeed=100 octets32=4200000000", "highSpeed=100 octets32=92532704"}, "port-rates/in-traffic=50"},
		"and not on a fast one":     {[]string{"highSpeed=10000 octets32=1", "highSpeed=10000 octets32=92532704"}, "port-rates/in-traffic=-"},
		"pauses of both kinds": {
			[]string{"pauses=1 indications=2 requests=3", "pauses=31 indications=302 requests=63"}, "port-rates/in-pauses=11 port-rates/out-pauses=2",
		},
	} {
		r := &Reader{Interval: interval}
		var got *mib.Snapshot
		for i, values := range tt.polls {
			got = poll(t, r, onePort(values), time.Duration(i)*interval)
		}

		for word := range strings.FieldsSeq(tt.want) {
			if path, want, _ := strings.Cut(word, "="); leaf(got, path) != want {
				t.Errorf("%s: %s is %s, want %s", name, path, leaf(got, path), want)
			}
		}
	}
}

// counting is an agent that counts its walks of ifInErrors.
type counting struct {
	snmprec.Recording
	samples *int
}

func (c counting) Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	if prefix.HasPrefix(ifInErrors) {
		*c.samples++
	}
	return c.Recording.Walk(prefix)
}

func TestAnEarlyPollReadsCountersOnlyIfALinkHasChanged(t *testing.T) {
	r, samples := &Reader{Interval: interval}, 0
	for _, step := range []struct{ second, lastChange, samples int }{{0, 1, 1}, {1, 1, 1}, {2, 7, 2}, {3, 7, 2}, {30, 7, 3}} {
		agent := counting{Recording: onePort(fmt.Sprint("errors=5 lastChange=", step.lastChange)), samples: &samples}
		got := poll(t, r, agent, time.Duration(step.second)*time.Second)
		if samples != step.samples || leaf(got, "port-counters/in-errors") != "5" {
			t.Errorf("%+v: %d samples, and %s errors", step, samples, leaf(got, "port-counters/in-errors"))
		}
	}
}

func TestRecordingsOfRealSwitchesAreQuietWhenPolledTwice(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "data", "snmprec-ports"), "*.snmprec"))
	if len(files) == 0 {
		t.Fatal("no recordings")
	}

	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		agent, r := snmprec.Parse(string(content)), &Reader{Interval: interval}
		ports := func() (all []*yang.ComputePort) {
			for index, status := range agent.Walk(ifEntry.Child(8)) {
				all = append(all, &yang.ComputePort{Index: &index[0], Up: new(status.Number == 1)})
			}
			return all
		}
		first, second := poll(t, r, agent, 0, ports()...), poll(t, r, agent, interval, ports()...)

		speeds := 0
		for port := range mib.All[*yang.ComputePort](second) {
			rates := mib.Get(second, &yang.ComputePortRates{Index: port.Index})
			if fixture.Describe(port) != fixture.Describe(mib.Get(first, port)) || port.Enabled == nil ||
				rates.Errors == nil || rates.InTraffic == nil || rates.GetErrors()+rates.GetCarrierChanges()+rates.GetInTraffic()+rates.GetInPauses() > 0 {
				t.Errorf("%s: %s has %s", filepath.Base(file), fixture.Describe(port), fixture.Describe(rates))
			}
			if port.Speed != nil {
				speeds++
			}
		}
		t.Logf("%s: %d ports, %d with a speed", filepath.Base(file), len(ports()), speeds)
	}
}
