package nms

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/wire/metricname"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestEachAlertReachesBothSystems(t *testing.T) {
	template, err := Zabbix(0)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range alerts {
		table := a.column().Table
		if !metricname.Default(table) {
			t.Errorf("%s: /metrics leaves %s out", a.name, a.table)
		}
		for _, name := range namesOf(table) {
			if !slices.Contains(metricname.Labels(table), name) {
				t.Errorf("%s: %s is no label", a.name, name.Path())
			}
		}
		if named := strings.Contains(a.summary, "{}"); named != (len(namesOf(table)) > 0) {
			t.Errorf("%s: the summary must name the row of a list, and only of a list", a.name)
		}
		if !strings.Contains(string(template), strings.Replace(a.summary, "{}", "{#NAME}", 1)) {
			t.Errorf("%s has no trigger", a.name)
		}
	}
}

func TestUUIDsAreUniqueAndStable(t *testing.T) {
	uuidsUnder := func(enterprise mib.Enterprise) []string {
		template, err := Zabbix(enterprise)
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`uuid: .*`).FindAllString(string(template), -1)
	}
	uuids := uuidsUnder(0)
	if !slices.Equal(uuids, uuidsUnder(99999)) {
		t.Error("the enterprise number changes the UUIDs")
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(uuids))); len(distinct) != len(uuids) {
		t.Errorf("%d UUIDs, but %d distinct", len(uuids), len(distinct))
	}
	// A change here makes every installed template a stranger to its successor.
	if pinned := "uuid: 6b26ecb15bed49b2950e50d963eb03e9"; !slices.Contains(uuids, pinned) {
		t.Errorf("the collector's template has lost its %s", pinned)
	}
}

// discover runs a table's discovery script in Zabbix's own engine.
func discover(t *testing.T, path string, rows []map[string]string) (found []map[string]string) {
	t.Helper()
	table, template := mustTable(path), &zabbixTemplate{role: collector}
	rule := template.discoveryRule(watch{troubledOnly: true}, table, table.Columns[len(table.Keys)])
	script := filepath.Join(t.TempDir(), "discovery.js")
	if err := os.WriteFile(script, []byte(rule["preprocessing"].([]object)[0]["parameters"].([]string)[0]), 0o644); err != nil {
		t.Fatal(err)
	}
	input, _ := json.Marshal(rows)
	engine := exec.Command(testenv.Program(t, "zabbix_js"), "--script", script, "--input", "-", "--timeout", "60")
	engine.Stdin = strings.NewReader(string(input))
	output, err := engine.CombinedOutput()
	if err != nil || json.Unmarshal(output, &found) != nil {
		t.Fatalf("zabbix_js: %v: %s", err, output)
	}
	return found
}

func indexOf(row yang.Row) string { return dotted(mib.KeyOf(row).AppendIndex(nil, yang.TableOf(row))) }

func TestAnOutageMakesABoundedNumberOfItems(t *testing.T) {
	for state, want := range map[string]int{"3": 0, "4": maxTroubled} {
		var rows []map[string]string
		for i := range 1000 {
			rows = append(rows, map[string]string{"{#SNMPINDEX}": indexOf(&yang.TopologyNode{Id: new(fmt.Sprint(i))}), "{#STATE}": state})
		}
		troubled := slices.DeleteFunc(discover(t, "/topology/node", rows), func(row map[string]string) bool { return row["{#TROUBLED}"] != "true" })
		if len(troubled) != want {
			t.Errorf("1000 nodes in state %s: %d get items, want %d", state, len(troubled), want)
		}
	}
}

func TestDiscoveredNamesStayText(t *testing.T) {
	index := indexOf(&yang.TopologyNode{Id: new("rack é")})
	for polled, want := range map[string]string{
		`"{$SNMP_COMMUNITY}`: `"_$SNMP_COMMUNITY_ rack é`,
		"C3 BC 7B \n7D ":     "ü__ rack é",
		"AB 12":              "AB 12 rack é",
		"":                   "rack é",
	} {
		found := discover(t, "/topology/node", []map[string]string{{"{#SNMPINDEX}": index, "{#NAME}": polled}})
		if got := found[0]["{#NAME}"]; got != want {
			t.Errorf("%q became %q, want %q", polled, got, want)
		}
	}
}

func TestNoTelegrafFieldIsNamedLikeATag(t *testing.T) {
	for _, table := range measured() {
		tags := []string{"path", "server", "telegraf-host"}
		for _, key := range table.Keys {
			tags = append(tags, table.Name+"-"+key.Name)
		}
		for _, tag := range tags {
			if table.Column(tag) != nil {
				t.Errorf("%s has the leaf %s, which is a tag too", table.Path(), tag)
			}
		}
	}
}
