package nms

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// maxTroubled bounds the items and problems that an outage makes in one table.
const maxTroubled = 100

// discoveryScript is the preprocessing of a discovery rule, in the ECMAScript 5
// that Zabbix runs. It reads the keys out of each index, since they are not
// accessible, and sets {#NAME} and {#TROUBLED}. Names come from the network, so
// they lose their braces: Zabbix would expand {$SNMP_COMMUNITY} in one.
const discoveryScript = `var table = %s, room = %d;
function text(octets) { return new TextDecoder().decode(new Uint8Array(octets)); }
function unhex(s) { // Zabbix spells text that is not ASCII as "C3 BC ".
  return /^([0-9A-F]{2}\s+)+$/.test(s) ? text(s.match(/\w+/g).map(function (h) { return parseInt(h, 16); })) : s;
}
return JSON.stringify(JSON.parse(value).map(function (row) {
  var arcs = row['{#SNMPINDEX}'].split('.').map(Number);
  table.keys.forEach(function (key) {
    var first = arcs.shift();
    row[key.macro] = key.text ? text(arcs.splice(0, first)) : String(first);
  });
  var name = table.names.map(function (macro) { return unhex(row[macro] || ''); }).join(' ').trim();
  var troubled = table.bad.some(function (bad) { return new RegExp(bad.pattern).test(row[bad.macro] || ''); });
  return {
    '{#SNMPINDEX}': row['{#SNMPINDEX}'],
    '{#NAME}': name.replace(/[{}]/g, '_').slice(0, 160) || row['{#SNMPINDEX}'],
    '{#TROUBLED}': String(troubled && room-- > 0)
  };
}));
`

// A scriptTable tells discoveryScript about a list.
type scriptTable struct {
	Keys  []scriptLeaf `json:"keys"`
	Names []string     `json:"names"`
	Bad   []scriptLeaf `json:"bad"`
}

type scriptLeaf struct {
	Macro   string `json:"macro"`
	Text    bool   `json:"text,omitempty"`
	Pattern string `json:"pattern,omitempty"`
}

func macroOf(column *yang.Column) string {
	return "{#" + strings.ToUpper(strings.ReplaceAll(column.Name, "-", "_")) + "}"
}

// discoveryRule finds a list's rows by their names and by the leaf first.
func (t *zabbixTemplate) discoveryRule(w watch, table *yang.Table, first *yang.Column) object {
	script := scriptTable{Bad: []scriptLeaf{}}
	for _, key := range table.Keys {
		script.Keys = append(script.Keys, scriptLeaf{Macro: macroOf(key), Text: key.Kind == yang.String})
	}
	walked := append(namesOf(table), first)
	for _, column := range namesOf(table) {
		script.Names = append(script.Names, macroOf(column))
	}

	rule := object{
		"uuid": t.uuid("discovery", table.Path()), "key": t.key(table.Path()), "name": w.title + " discovery",
		"description": oneLine(table.Description), "type": "SNMP_AGENT", "delay": discoveryMacro, "lifetime": "7d",
	}

	if w.troubledOnly {
		for _, a := range alertsOn(table) {
			walked, script.Bad = append(walked, a.column()), append(script.Bad, a.scriptLeaf())
		}
		rule["lifetime"] = "1d"
		rule["filter"] = object{"evaltype": "OR", "conditions": []object{
			{"formulaid": "A", "macro": "{#NAME}", "value": alwaysMacro},
			{"formulaid": "B", "macro": "{#TROUBLED}", "value": "true"},
		}}
	}

	var pairs []string
	for _, column := range table.Columns {
		if !column.Key && slices.Contains(walked, column) {
			pairs = append(pairs, macroOf(column), dotted(t.enterprise.Column(column)))
		}
	}

	described, _ := json.Marshal(script) // It holds only strings and booleans.
	rule["snmp_oid"] = "discovery[" + strings.Join(pairs, ",") + "]"
	rule["preprocessing"] = []object{step("JAVASCRIPT", fmt.Sprintf(discoveryScript, described, maxTroubled))}
	return rule
}

func (a alert) scriptLeaf() scriptLeaf {
	leaf := scriptLeaf{Macro: macroOf(a.column()), Pattern: "^[^0]|.."} // Any text, or any number but zero.
	if a.is != "" {
		leaf.Pattern = "^" + a.badInSNMP() + "$"
	}
	return leaf
}
