package nms

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// scriptHelpers starts the preprocessing of a discovery rule, in the ECMAScript 5 that
// Zabbix runs. Names come from the network, so they lose their braces: Zabbix would
// expand {$SNMP_COMMUNITY} in one.
const scriptHelpers = `function text(octets) { return new TextDecoder().decode(new Uint8Array(octets)); }
function unhex(s) { // Zabbix spells text that is not ASCII as "C3 BC ".
  return /^([0-9A-F]{2}\s+)+$/.test(s) ? text(s.match(/\w+/g).map(function (h) { return parseInt(h, 16); })) : s;
}
function plain(row, macros, most) {
  return macros.map(function (macro) { return unhex(row[macro] || ''); }).join(' ').trim().replace(/[{}]/g, '_').slice(0, most);
}
`

// rowScript sets {#NAME}. It reads the keys out of each index, since they are not accessible.
const rowScript = `var table = %s;
return JSON.stringify(JSON.parse(value).map(function (row) {
  var arcs = row['{#SNMPINDEX}'].split('.').map(Number);
  table.keys.forEach(function (key) {
    var first = arcs.shift();
    row[key.macro] = key.text ? text(arcs.splice(0, first)) : String(first);
  });
  return {'{#SNMPINDEX}': row['{#SNMPINDEX}'], '{#NAME}': plain(row, table.names, 160) || row['{#SNMPINDEX}']};
}));
`

// A scriptTable tells rowScript about a list.
type scriptTable struct {
	Keys  []scriptKey `json:"keys"`
	Names []string    `json:"names"`
}

type scriptKey struct {
	Macro string `json:"macro"`
	Text  bool   `json:"text,omitempty"`
}

func macroOf(column *yang.Column) string {
	return "{#" + strings.ToUpper(strings.ReplaceAll(column.Name, "-", "_")) + "}"
}

// rowRule finds a list's rows by their names and by the first leaf that is watched.
func (t *zabbixTemplate) rowRule(w watch) object {
	table := mustTable(w.table)
	names := mustColumns(table, w.names)

	var script scriptTable
	for _, key := range table.Keys {
		script.Keys = append(script.Keys, scriptKey{Macro: macroOf(key), Text: key.Kind == yang.String})
	}
	for _, column := range names {
		script.Names = append(script.Names, macroOf(column))
	}
	described, _ := json.Marshal(script) // It holds only strings and booleans.

	rule := t.discoveryRule(w, append(names, w.columns()[0]), fmt.Sprintf(rowScript, described))
	if w.chosenOnly {
		rule["lifetime"] = "1d"
		rule["filter"] = object{"conditions": []object{{"formulaid": "A", "macro": "{#NAME}", "value": alwaysMacro}}}
	}
	return rule
}

// discoveryRule gives items to the rows that a script makes of some leaves.
func (t *zabbixTemplate) discoveryRule(w watch, walked []*yang.Column, script string) object {
	table := mustTable(w.table)

	var pairs []string
	for _, column := range table.Columns {
		if !column.Key && slices.Contains(walked, column) {
			pairs = append(pairs, macroOf(column), dotted(t.enterprise.Column(column)))
		}
	}

	return object{
		"uuid": t.uuid("discovery", table.Path()), "key": t.key(table.Path()), "name": w.title + " discovery",
		"description": oneLine(table.Description), "type": "SNMP_AGENT", "delay": discoveryMacro, "lifetime": "7d",
		"snmp_oid":        "discovery[" + strings.Join(pairs, ",") + "]",
		"preprocessing":   []object{step("JAVASCRIPT", scriptHelpers+script)},
		"item_prototypes": t.itemsOf(w),
	}
}
