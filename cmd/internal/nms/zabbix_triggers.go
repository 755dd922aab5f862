package nms

import (
	"fmt"

	"github.com/rackvane/rackvane/yang"
)

const (
	// maxProblems bounds the items and problems that an outage makes.
	maxProblems = 100
	// findingPolls is how many polls in a row must show a finding.
	findingPolls = 2
	// snmpFalse is that of a TruthValue.
	snmpFalse = 2
)

var findingWatch = watch{table: findings.Path(), title: "Finding", leaves: "severity muted evidence"}

// findingScript takes the gravest findings that are not muted. A row that came or went
// during the walk lacks some leaves, and is left for the next.
const findingScript = `var room = %d, unmuted = '%d', passing = /^(%s)$/, polls = '%d', passingPolls = '%d';
return JSON.stringify(JSON.parse(value).filter(function (row) {
  return row['{#KIND}'] && row['{#MUTED}'] === unmuted;
}).sort(function (a, b) {
  return b['{#SEVERITY}'] - a['{#SEVERITY}'] || (a['{#SNMPINDEX}'] < b['{#SNMPINDEX}'] ? -1 : 1);
}).slice(0, room).map(function (row) {
  var wait = passing.test(row['{#KIND}']) ? passingPolls : polls;
  return {
    '{#SNMPINDEX}': row['{#SNMPINDEX}'],
    '{#NAME}': plain(row, ['{#KIND}', '{#SUBJECT}'], 160),
    '{#KIND}': plain(row, ['{#KIND}'], 255),
    '{#DOMAIN}': plain(row, ['{#DOMAIN}'], 255),
    '{#NODE}': plain(row, ['{#NODE_NAME}'], 255),
    '{#PORT}': plain(row, ['{#PORT}'], 255),
    '{#REMEDY}': plain(row, ['{#REMEDY}'], 255),
    '{#POLLS}': wait,
    '{#PERIOD}': '#' + wait
  };
}));
`

// findingRule makes a problem of each finding.
func (t *zabbixTemplate) findingRule() object {
	rule := t.discoveryRule(findingWatch,
		mustColumns(findings, "kind severity subject remedy domain node-name port muted"),
		fmt.Sprintf(findingScript, maxProblems, snmpFalse, passingKinds(), findingPolls, passingMinutes))

	rule["lifetime"] = "1d"
	rule["trigger_prototypes"] = []object{
		t.findingTrigger(yang.SeverityWarning, "WARNING"),
		t.findingTrigger(yang.SeverityCritical, "HIGH"),
	}
	return rule
}

func (t *zabbixTemplate) findingTrigger(severity yang.Severity, priority string) object {
	// A problem can show only the items of its expression, and so that has the evidence.
	expression := fmt.Sprintf(`count(%s,{#PERIOD},"eq","%d")={#POLLS} and last(%s)=%d and length(last(%s))>=0`,
		t.history(findingSeverity), numberOf(severity), t.history(findingMuted), snmpFalse, t.history(findings.Column("evidence")))

	return object{
		"uuid": t.uuid("trigger", "Finding "+severity.String()), "name": "{#NAME}", "priority": priority,
		"expression": expression, "description": "{#REMEDY}", "manual_close": "YES",
		"opdata": `{{ITEM.LASTVALUE3}.regsub("(.*)", "\1")}`, // Bare, it would be cut to 20 characters.
		"tags": []object{
			{"tag": "kind", "value": "{#KIND}"},
			{"tag": "domain", "value": "{#DOMAIN}"},
			{"tag": "node", "value": "{#NODE}"},
			{"tag": "port", "value": "{#PORT}"},
		},
	}
}

// numberOf returns a severity as SNMP has it.
func numberOf(severity yang.Severity) uint64 {
	v, _ := findingSeverity.Get(&yang.TopologyFinding{Severity: severity})
	return v.Number
}

func (t *zabbixTemplate) floodTrigger() object {
	return object{
		"uuid": t.uuid("trigger", "Flood"), "name": fmt.Sprintf("rackvane has more than %d findings", maxProblems), "priority": "HIGH",
		"expression":  fmt.Sprintf("last(%s)+last(%s)>%d", t.history(criticalCount), t.history(warningCount), maxProblems),
		"description": "Only the gravest are problems here. 'rackvane check health' lists all.",
	}
}

func (t *zabbixTemplate) notJudgingTrigger() object {
	return object{
		"uuid": t.uuid("trigger", "NotJudged"), "name": "The rackvane collector does not judge its fabric", "priority": "WARNING",
		"expression":  fmt.Sprintf("nodata(%s,10m)=1 and nodata(%s,5m)=0", t.history(criticalCount), t.history(t.pulse())),
		"description": notJudgedRemedy,
	}
}

func (t *zabbixTemplate) silenceTrigger() object {
	return object{
		"uuid": t.uuid("trigger", "Down"), "name": "The rackvane " + string(t.role) + " does not answer", "priority": "HIGH",
		"expression":  fmt.Sprintf("nodata(%s,10m)=1", t.history(t.pulse())),
		"description": "Check the process, the SNMP credentials, and that snmp.enterprise is the number given to 'rackvane nms zabbix'.",
	}
}

// pulse returns a leaf that the role always has.
func (t *zabbixTemplate) pulse() *yang.Column { return watches[t.role][0].columns()[0] }

func (t *zabbixTemplate) history(column *yang.Column) string {
	return "/" + t.name() + "/" + t.itemKey(column)
}
