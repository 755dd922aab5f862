package snmp

import (
	"iter"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/southbound/internal/lldpmib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const (
	onePort  = "@1.4.1.2.1|4|eth0\n@1.4.1.3.1|4|id0\n"
	twoPorts = onePort + "@1.4.1.2.2|4|eth1\n@1.4.1.3.2|4|id1\n"
	// What a newer or a hostile agent might add: a column, a value of an
	// enumeration, a wrong type, a bad index and an escape in a key.
	unknowns = "@1.1.2.0|4|gpu01\n@1.1.999.0|2|1\n@1.1.40.0|2|99\n@1.1.41.0|4|x\n@1.4.1.2.1.1|4|x\n@1.3.1.3.1.27|4|x\n"
)

// ours reads a recording in which @ stands for the root of our MIB.
func ours(recording string) snmprec.Recording {
	return snmprec.Parse(strings.ReplaceAll(recording, "@", "1.3.6.1.4.1.32473.1."))
}

// readTables is readDevice without the state of ports.
func readTables(agent lldpmib.Agent, env Env, tables []*yang.Table) ([]yang.Row, error) {
	return readDevice(agent, env, session.Query{Tables: tables}, func(rows []yang.Row) ([]yang.Row, error) { return rows, nil })
}

func port(index uint32, name, id string) yang.Row {
	return &yang.ComputePort{Index: &index, Name: &name, PortId: &id}
}

func TestModelOutranksLLDPAndPassesOverUnknowns(t *testing.T) {
	agent := ours(onePort + unknowns + "rem.5.0.1.1|4|a\n")
	rows, err := readTables(agent, Env{}, nil)
	if err == nil {
		err = fixture.Same(fixture.Snapshot(&yang.ComputeLocal{Name: new("gpu01")}, port(1, "eth0", "id0")), fixture.Snapshot(rows...))
	}
	if err != nil {
		t.Error(err)
	}
	rows, _ = readTables(agent, Env{}, []*yang.Table{yang.TableFor[*yang.ComputePort]()})
	if len(rows) != 1 {
		t.Errorf("a query for ports gave %d rows, want 1", len(rows))
	}
}

func TestAnotherMIBUnderOurNumberIsNotOurs(t *testing.T) {
	rows, err := readTables(ours("@77.1.0|2|1\nrem.5.0.1.1|4|a"), Env{}, []*yang.Table{yang.TableFor[*yang.ComputeRemote]()})
	if len(rows) != 1 {
		t.Errorf("got %d neighbours and %v, want the one in LLDP-MIB", len(rows), err)
	}
}

// A switching agent changes its content once it has given out some values.
type switching struct {
	before, after snmprec.Recording
	valuesLeft    int
}

func (s *switching) Err() error { return nil }

func (s *switching) Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		for last := prefix; ; {
			content := s.before
			s.valuesLeft--
			if s.valuesLeft < 0 {
				content = s.after
			}
			rest := content.After(last)
			if len(rest) == 0 || !rest[0].Name.HasPrefix(prefix) || !yield(rest[0].Name[len(prefix):], rest[0].Value) {
				return
			}
			last = rest[0].Name
		}
	}
}

func TestChangeDuringWalkGivesTheTableBeforeOrAfter(t *testing.T) {
	one, two := fixture.Snapshot(port(1, "eth0", "id0")), fixture.Snapshot(port(1, "eth0", "id0"), port(2, "eth1", "id1"))
	for moment := 1; moment < 30; moment++ {
		for _, states := range [][2]string{{onePort, twoPorts}, {twoPorts, onePort}, {twoPorts, ""}} {
			rows, err := readTables(&switching{before: ours(states[0]), after: ours(states[1]), valuesLeft: moment}, Env{}, nil)
			if got := fixture.Snapshot(rows...); err != nil && states[1] == "" {
				wantError(t, err, "vanished")
			} else if fixture.Same(two, got) != nil && (states[1] == "" || fixture.Same(one, got) != nil) {
				t.Errorf("change after %d values: %v, %v", moment, err, fixture.Same(two, got))
			}
		}
	}
}

func FuzzReadModel(f *testing.F) {
	f.Add(twoPorts)
	f.Add(unknowns)
	f.Fuzz(func(t *testing.T, recording string) {
		rows, _ := readTables(ours(recording), Env{}, nil)
		for _, row := range rows {
			for _, column := range yang.TableOf(row).Columns {
				v, present := column.Get(row)
				if present && (column.Secret || column.Check(v) != nil || column.Kind == yang.String && text.Clean(v.Text) != v.Text) {
					t.Errorf("%s holds %+v", column.Path(), v)
				}
			}
		}
	})
}
