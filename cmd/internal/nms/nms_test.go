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
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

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

// discover runs a discovery rule's script in Zabbix's own engine.
func discover(t *testing.T, rule object, rows []map[string]string) (found []map[string]string) {
	t.Helper()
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

var collectorTemplate = &zabbixTemplate{role: collector}

// polledFinding returns what Zabbix's walk makes of a finding.
func polledFinding(id, kind string, severity yang.Severity, muted bool) map[string]string {
	return map[string]string{
		"{#SNMPINDEX}": indexOf(&yang.TopologyFinding{Id: &id}),
		"{#KIND}":      kind,
		"{#SUBJECT}":   id,
		"{#SEVERITY}":  fmt.Sprint(numberOf(severity)),
		"{#MUTED}":     map[bool]string{true: "1", false: "2"}[muted],
	}
}

func TestAnOutageMakesABoundedNumberOfProblemsTheGravestFirst(t *testing.T) {
	rows := []map[string]string{polledFinding("muted", "fault", yang.SeverityCritical, true)}
	for i := range 1000 {
		rows = append(rows, polledFinding(fmt.Sprint(i), "flapping", yang.SeverityWarning, false))
	}
	rows = append(rows, polledFinding("leaf1000", "lost-switch", yang.SeverityCritical, false))

	found := discover(t, collectorTemplate.findingRule(), rows)
	if len(found) != maxProblems || found[0]["{#NAME}"] != "lost-switch leaf1000" || found[1]["{#NAME}"] != "flapping 0" {
		t.Errorf("%d findings get items, first %v", len(found), found[:2])
	}
}

func TestAStartIsAProblemOnlyIfItLasts(t *testing.T) {
	for kind, want := range map[string]string{"starting": "5", "unread-target": "5", "lost-cable": "2"} {
		found := discover(t, collectorTemplate.findingRule(), []map[string]string{polledFinding("x", kind, yang.SeverityWarning, false)})
		if got := found[0]["{#POLLS}"]; got != want {
			t.Errorf("%s waits %s polls, want %s", kind, got, want)
		}
	}
}

func TestDiscoveredNamesStayText(t *testing.T) {
	nodes := collectorTemplate.rowRule(watch{table: "/topology/node", names: "name id", leaves: "state"})
	index := indexOf(&yang.TopologyNode{Id: new("rack é")})
	for polled, want := range map[string]string{
		`"{$SNMP_COMMUNITY}`: `"_$SNMP_COMMUNITY_ rack é`,
		"C3 BC 7B \n7D ":     "ü__ rack é",
		"AB 12":              "AB 12 rack é",
		"":                   "rack é",
	} {
		found := discover(t, nodes, []map[string]string{{"{#SNMPINDEX}": index, "{#NAME}": polled}})
		if got := found[0]["{#NAME}"]; got != want {
			t.Errorf("%q became %q, want %q", polled, got, want)
		}
	}

	row := polledFinding("x", "fault", yang.SeverityCritical, false)
	for _, macro := range strings.Fields("{#KIND} {#SUBJECT} {#REMEDY} {#DOMAIN} {#NODE_NAME} {#PORT}") {
		row[macro] = "{$SNMP_COMMUNITY}"
	}
	for macro, value := range discover(t, collectorTemplate.findingRule(), []map[string]string{row})[0] {
		if strings.ContainsAny(value, "{}") {
			t.Errorf("a finding's %s is %q", macro, value)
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
