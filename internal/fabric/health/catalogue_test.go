package health

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/yang"
)

const manual = "../../../docs/findings.md"

var update = flag.Bool("update", false, "write the catalogue into "+manual)

func TestEachKindFitsItsRowAndComesAfterItsCauses(t *testing.T) {
	for i, kind := range Catalogue {
		for column, text := range map[string]string{"kind": kind.Name, "remedy": kind.Remedy} {
			if text == "" || !yang.ColumnFor[*yang.TopologyFinding](column).Fits(text) {
				t.Errorf("%s: its %s is empty or too long", kind.Name, column)
			}
		}
		if Rank(kind.Name) != i || kind.Severity == 0 || kind.When == "" || len(kind.rules) == 0 {
			t.Errorf("%s: it needs a name of its own, a severity, a text and a rule", kind.Name)
		}

		// So no chain of causes is a ring, and no warning hides what is critical.
		for _, name := range kind.HiddenBy {
			if Rank(name) >= i || (kind.Severity == yang.SeverityCritical && KindOf(name).Severity != yang.SeverityCritical) {
				t.Errorf("%s: %s is no earlier kind that is as grave", kind.Name, name)
			}
		}
	}
}

var quotedCommand = regexp.MustCompile(`'(rackvane [^']*|check [^']*)'`)

func catalogueTable() string {
	var table strings.Builder
	table.WriteString("| Kind | Severity | When | What to do | Hidden by |\n|---|---|---|---|---|\n")

	for _, kind := range Catalogue {
		when := kind.When
		if kind.Wait > 0 {
			when += fmt.Sprintf(" It shows after %.0f s.", kind.Wait.Seconds())
		}
		remedy := quotedCommand.ReplaceAllString(kind.Remedy, "`$1`")
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s |\n", kind.Name, kind.Severity, when, remedy, strings.Join(kind.HiddenBy, ", "))
	}
	return table.String()
}

func TestTheManualHasTheCatalogue(t *testing.T) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}

	// The table ends the page.
	prose, _, _ := strings.Cut(string(page), "| Kind | Severity |")
	want := prose + catalogueTable()

	if *update {
		if err := os.WriteFile(manual, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Errorf("run 'go test ./internal/fabric/health -update':\n%s", diff)
	}
}
