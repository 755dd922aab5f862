package cutshort

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/rackvane/rackvane/internal/testenv"
)

const collector = `# The collector.
domain: east
users:
  - name: admin
    role: admin
pool:
  quotas:
    - {kind: ai, limit: 16}
  host-timeout: 10s
targets:
  # - {address: "example:9339"}
  - address: gpu01:9339
  - address: leaf1:161
    protocol: snmp
    community: lab
  - {address: "gpu02:9339"}
`

// cuts yields each beginning of a file that is valid YAML and means something else.
func cuts(t *testing.T, whole string) (all []string) {
	var meant map[string]any
	if err := yaml.Unmarshal([]byte(whole), &meant); err != nil {
		t.Fatal(err)
	}
	for size := range len(whole) {
		var read map[string]any
		if yaml.Unmarshal([]byte(whole[:size]), &read) == nil && !reflect.DeepEqual(read, meant) {
			all = append(all, whole[:size])
		}
	}
	return all
}

func TestEveryCutIsSeen(t *testing.T) {
	reference, err := os.ReadFile(testenv.Repo("docs", "rackvane.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, agent, _ := strings.Cut(string(reference), "\nlldp:")
	agent, _, _ = strings.Cut("lldp:"+agent, "  devices:")

	for _, whole := range []string{agent, collector + "...\n", strings.ReplaceAll(collector, "\n", "\r\n") + "forget-after: 1h"} {
		for _, cut := range cuts(t, whole) {
			if err := Check([]byte(whole), []byte(cut)); err == nil || errors.Is(err, ErrShorterList) {
				t.Errorf("cut after %q: got %v", cut[max(0, len(cut)-40):], err)
			}
		}
	}
}

func TestOnlyACutBetweenItemsOfTheLastListIsInDoubt(t *testing.T) {
	doubts := map[string]bool{}
	for _, cut := range cuts(t, collector) {
		switch err := Check([]byte(collector), []byte(cut)); {
		case err == nil:
			t.Errorf("cut after %q: taken for whole", lastLine([]byte(cut)))
		case errors.Is(err, ErrShorterList):
			doubts[lastLine([]byte(cut))] = true
		}
	}
	if want := map[string]bool{"- address: gpu01:9339": true, "community: lab": true}; !reflect.DeepEqual(doubts, want) {
		t.Errorf("in doubt after %v", doubts)
	}
}

func TestEdits(t *testing.T) {
	head, targets, _ := strings.Cut(collector, "targets:\n")
	edit := func(old, with string) string { return strings.Replace(collector, old, with, 1) }
	for name, c := range map[string]struct{ edited, want string }{
		"nothing":                    {edited: collector},
		"the first target goes":      {edited: edit("  - address: gpu01:9339\n", "")},
		"the last is replaced":       {edited: edit("gpu02", "gpu03")},
		"the last is commented out":  {edited: edit(`- {address: "gpu02`, `# - {address: "gpu02`)},
		"one is added, with no end":  {edited: collector + "  - address: gpu03:9339"},
		"all go, said with brackets": {edited: head + "targets: []\n"},
		"all go, said with a marker": {edited: head + "...\n"},
		"all are commented out":      {edited: head + "targets:\n" + strings.ReplaceAll(targets, "  ", "# ")},
		"a section in the middle":    {edited: edit("users:\n  - name: admin\n    role: admin\n", "")},
		"all goes, in braces":        {edited: `{"domain": "east"}`},
		"a new order":                {edited: "targets:\n" + targets + head},
		"changed, and then cut":      {edited: strings.Replace(head, "east", "west", 1), want: "ends before targets"},
		"cut in a new section":       {edited: head + "# New.\nfabric:\n", want: "ends before targets"},
		"cut after a new comment":    {edited: head + "# New.\n", want: "ends before targets"},
		"in a new order, and cut":    {edited: "targets:\n" + targets + "domain: east\n", want: "ends before users"},
		"only braces":                {edited: "{}", want: "no settings"},
		"only comments":              {edited: "# The collector.\n", want: "no settings"},
	} {
		err := Check([]byte(collector), []byte(c.edited))
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
