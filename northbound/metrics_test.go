package northbound_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// scraped returns the series whose names have a prefix.
func scraped(s site, prefix string) []string {
	return slices.DeleteFunc(strings.Split(s.expect(200, "/metrics"), "\n"), func(line string) bool {
		return !strings.HasPrefix(line, prefix)
	})
}

func TestAFindingKeepsItsSeriesWhileItsEvidenceMoves(t *testing.T) {
	s := startSite(t, rackvane.Common{}, &yang.TopologyEffect{Id: new("e"), Kind: new("lost-cable")})

	const labels = `id="f",kind="rising-errors",severity="warning",subject="gpu01:eth0",domain="east",node="a",node_name="gpu01",port="eth0"`
	want := []string{
		`rackvane_topology_finding_muted{` + labels + `} 0`,
		`rackvane_topology_finding_info{` + labels + `,remedy="Clean it."} 1`,
	}

	for _, errors := range []int{10, 20} {
		s.store.Update(func(txn *mib.Txn) {
			txn.Put(&yang.TopologyFinding{
				Id: new("f"), Kind: new("rising-errors"), Severity: yang.SeverityWarning, Subject: new("gpu01:eth0"),
				Domain: new("east"), Node: new("a"), NodeName: new("gpu01"), Port: new("eth0"), Muted: new(false),
				Evidence: new(fmt.Sprint(errors, " errors")), Effects: new(fmt.Sprint(errors, " others")), Remedy: new("Clean it."),
			})
		})
		if diff := cmp.Diff(want, scraped(s, "rackvane_topology_finding")); diff != "" {
			t.Errorf("at %d errors (-want +got):\n%s", errors, diff)
		}
	}

	if effects := scraped(s, "rackvane_topology_effect"); len(effects) > 0 {
		t.Errorf("effects have series: %q", effects)
	}
}

func TestOfTooManyFindingsTheGravestAreScraped(t *testing.T) {
	s := startSite(t, rackvane.Common{HTTP: rackvane.HTTP{MaxSeries: 10}},
		&yang.TopologyFinding{Id: new("a"), Severity: yang.SeverityCritical, Muted: new(true)},
		&yang.TopologyFinding{Id: new("b"), Severity: yang.SeverityWarning},
		&yang.TopologyFinding{Id: new("c"), Severity: yang.SeverityWarning},
		&yang.TopologyFinding{Id: new("d"), Severity: yang.SeverityCritical},
	)

	got := scraped(s, "rackvane_topology_finding_info")
	if len(got) != 2 || !strings.Contains(got[0], `id="d"`) || !strings.Contains(got[1], `id="b"`) {
		t.Errorf("got %q, want d and b", got)
	}
	if len(scraped(s, `rackvane_table_omitted{table="/topology/finding"} 1`)) == 0 {
		t.Error("the scrape does not say that findings are left out")
	}
}
