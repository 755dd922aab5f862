package lldpmib

import (
	_ "embed"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

//go:embed testdata/quirks.txt
var quirks string

func devices() []string { return strings.Split(quirks, "\n== ")[1:] }

var (
	wantLine = regexp.MustCompile(`(?m)^(want|port|local) (?:([^"\n]*): )?(.*)$`)
	wantLeaf = regexp.MustCompile(`([a-z-]+)="([^"]*)"`)
)

func read(t *testing.T, agent Agent) []yang.Row {
	t.Helper()
	rows, err := Read(agent, compute.DefaultTLV)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func hasLeaves(row yang.Row, leaves string) bool {
	return !slices.ContainsFunc(wantLeaf.FindAllStringSubmatch(leaves, -1), func(leaf []string) bool {
		column := yang.TableOf(row).Column(leaf[1])
		if v, present := column.Get(row); present {
			return column.Format(v) != leaf[2]
		}
		return leaf[2] != ""
	})
}

func TestQuirks(t *testing.T) {
	kinds := map[string]struct{ table, nameLeaf string }{
		"want": {"remote", "local-port"}, "port": {"port", "name"}, "local": {"local", "reason"},
	}
	for _, device := range devices() {
		title, _, _ := strings.Cut(device, "\n")
		t.Run(title, func(t *testing.T) {
			rows := read(t, snmprec.Parse(device))
			listed := map[string]bool{"remote": true}
			for _, want := range wantLine.FindAllStringSubmatch(device, -1) {
				kind := kinds[want[1]]
				listed[kind.table] = true
				i := slices.IndexFunc(rows, func(row yang.Row) bool {
					return yang.TableOf(row).Name == kind.table && hasLeaves(row, kind.nameLeaf+`="`+want[2]+`" `+want[3])
				})
				if i < 0 {
					t.Errorf("missing: %s", want[0])
					continue
				}
				rows = slices.Delete(rows, i, i+1)
			}
			for _, row := range rows {
				if listed[yang.TableOf(row).Name] {
					t.Errorf("unwanted: %s", fixture.Describe(row))
				}
			}
		})
	}
}

func TestRenumberedNeighborKeepsItsRow(t *testing.T) {
	before := read(t, snmprec.Parse("rem.5.10.1.1|4|a"))
	after := read(t, snmprec.Parse("rem.5.99.1.7|4|a"))
	if err := fixture.Same(fixture.Snapshot(before...), fixture.Snapshot(after...)); err != nil {
		t.Error(err)
	}
}

// changing is an agent whose content depends on how many walks it has seen.
type changing struct {
	walks   int
	content func(walks int) snmprec.Recording
}

func (c *changing) Err() error { return nil }

func (c *changing) Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	c.walks++
	return c.content(c.walks).Walk(prefix)
}

func TestChangeDuringWalkLeavesNoHalfRow(t *testing.T) {
	field := compute.Capacity{State: compute.Serving}.Encode()
	two, three := snmprec.Switch(1, 2, field[:]), snmprec.Switch(1, 3, field[:])
	whole := fixture.Snapshot(read(t, three)...)
	for moment := range 20 {
		for _, states := range [][2]snmprec.Recording{{two, three}, {three, two}} {
			rows := read(t, &changing{content: func(walks int) snmprec.Recording { return states[min(walks/(moment+1), 1)] }})
			for got := range mib.All[*yang.ComputeRemote](fixture.Snapshot(rows...)) {
				got.LocalPort = mib.Get(whole, got).LocalPort // The port may have gone too.
				if want := mib.Get(whole, got); fixture.Describe(got) != fixture.Describe(want) {
					t.Errorf("change after %d walks: got %s", moment, fixture.Describe(got))
				}
			}
		}
	}
}

func TestNothingIsReadFromAnAgentThatLacksOrLosesTheMIB(t *testing.T) {
	bare := snmprec.Parse("ifName.1|4|eth0")
	if _, err := Read(bare, compute.DefaultTLV); !errors.Is(err, ErrAbsent) {
		t.Errorf("got %v, want ErrAbsent", err)
	}
	for moment := 1; moment < 20; moment++ {
		dying := &changing{content: func(walks int) snmprec.Recording {
			if walks > moment {
				return bare
			}
			return snmprec.Switch(1, 2, nil)
		}}
		if rows, err := Read(dying, compute.DefaultTLV); err == nil || !strings.Contains(err.Error(), "vanished") {
			t.Errorf("stopped after %d walks: got %d rows and %v", moment, len(rows), err)
		}
	}
}

// timeFiltering repeats its neighbours under every time mark, without end.
type timeFiltering struct{ snmprec.Recording }

func (f timeFiltering) Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	if !prefix.HasPrefix(version1.remote()) || !Serves(f.Recording, prefix) {
		return f.Recording.Walk(prefix)
	}
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		for mark := uint32(0); ; mark++ {
			for index, value := range f.Recording.Walk(prefix) {
				if !yield(snmpwire.OID{mark}.Child(index[1:]...), value) {
					return
				}
			}
		}
	}
}

func TestLiteralTimeFilterIsReadOnce(t *testing.T) {
	device := snmprec.Switch(1, 3, nil)
	if err := fixture.Same(fixture.Snapshot(read(t, device)...), fixture.Snapshot(read(t, timeFiltering{device})...)); err != nil {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	for _, device := range devices() {
		f.Add(device)
	}
	f.Fuzz(func(t *testing.T, recording string) {
		rows, err := Read(snmprec.Parse(recording), compute.DefaultTLV)
		if err != nil {
			return
		}
		snapshot, kept := fixture.Snapshot(rows...), 0
		for table := range yang.Tables() {
			kept += snapshot.Len(table)
		}
		if kept != len(rows) {
			t.Errorf("%d rows have %d keys", len(rows), kept)
		}
		for _, row := range rows {
			for _, column := range yang.TableOf(row).Columns {
				v, present := column.Get(row)
				if present && (column.Check(v) != nil || column.Kind == yang.String && text.Clean(v.Text) != v.Text) {
					t.Errorf("%s holds %+v", column.Path(), v)
				}
			}
		}
		again, _ := Read(snmprec.Parse(recording), compute.DefaultTLV)
		if err := fixture.Same(snapshot, fixture.Snapshot(again...)); err != nil {
			t.Error(err)
		}
	})
}
