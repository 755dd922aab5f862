package nms

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	zabbixGroup       = "Templates/Rackvane"
	intervalMacro     = "{$RACKVANE.INTERVAL}"
	discoveryMacro    = "{$RACKVANE.DISCOVERY.INTERVAL}"
	alwaysMacro       = "{$RACKVANE.ALWAYS.MATCHES}"
	freeCapacity      = "general-free graphics-free dedicated-free"
	remainingCapacity = "general-remaining graphics-remaining dedicated-remaining"
	maxCapacity       = "general-max graphics-max dedicated-max"
)

// A watch is the part of a table that deserves items.
type watch struct {
	table, title, leaves string
	// troubledOnly is for a table that grows with the cluster: a row gets items
	// only once an alert applies to it.
	troubledOnly bool
}

// watches starts, for each role, with a leaf that is always present.
var watches = map[role][]watch{
	agent: {
		{table: "/compute/local", title: "Node", leaves: maxCapacity + " " + remainingCapacity + " state reason lldp-problem"},
		{table: "/compute/device", title: "Device", leaves: "remaining healthy reason"},
		{table: "/compute/statistics", title: "Port", leaves: "deletes frames-in-errors"},
		{table: "/compute/member", title: "Member", leaves: "stale reason", troubledOnly: true},
	},
	collector: {
		{table: "/topology/totals", title: "Total", leaves: "nodes compute-nodes stale-nodes fault-nodes links unresolved-links " + maxCapacity + " " + freeCapacity},
		{table: "/topology/domain", title: "Domain", leaves: "compute-nodes stale-nodes fault-nodes " + maxCapacity + " " + freeCapacity},
		{table: "/topology/rail", title: "Rail", leaves: "graphics-max graphics-free"},
		{table: "/topology/leaf", title: "Leaf", leaves: "compute-nodes graphics-free"},
		{table: "/topology/node", title: "Node", leaves: "state reason graphics-max graphics-remaining", troubledOnly: true},
		{table: "/topology/target", title: "Target", leaves: "state reason", troubledOnly: true},
		{table: "/qp-cache/nic", title: "NIC", leaves: "above-threshold activity source mode", troubledOnly: true},
		{table: "/pool/local", title: "Pool", leaves: "reason"},
		{table: "/pool/device", title: "Pooled device", leaves: "fault", troubledOnly: true},
		{table: "/pool/entity", title: "Pooled entity", leaves: "state reason", troubledOnly: true},
	},
}

// A zabbixTemplate gathers the parts of one role's template.
type zabbixTemplate struct {
	enterprise mib.Enterprise
	role       role

	items, triggers, rules, valueMaps []object
}

// Zabbix returns a template for agents and one for collectors and controllers,
// in the export format of Zabbix 6.0.
func Zabbix(enterprise mib.Enterprise) ([]byte, error) {
	var templates, triggers []object
	for _, r := range []role{agent, collector} {
		t := &zabbixTemplate{enterprise: enterprise, role: r}
		for _, w := range watches[r] {
			t.add(w)
		}
		templates = append(templates, t.export())
		triggers = slices.Concat(triggers, t.triggers, []object{t.silenceTrigger()})
	}

	return encodeYAML("Zabbix templates for rackvane. Import them under Configuration, Templates.", object{"zabbix_export": object{
		"version":   "6.0",
		"groups":    []object{{"uuid": stableUUID(zabbixGroup), "name": zabbixGroup}},
		"templates": templates,
		"triggers":  triggers,
	}})
}

// stableUUID lets a later import update what an earlier one made. Zabbix takes
// only version 4, without hyphens.
func stableUUID(path ...string) string {
	id := uuid.NewHash(sha256.New(), uuid.NameSpaceURL, []byte("urn:rackvane:"+strings.Join(path, ":")), 4)
	return hex.EncodeToString(id[:])
}

func (t *zabbixTemplate) name() string { return "Rackvane " + string(t.role) + " by SNMP" }

func (t *zabbixTemplate) uuid(kind, name string) string {
	return stableUUID(string(t.role), kind, name)
}

func (t *zabbixTemplate) export() object {
	return object{
		"uuid": t.uuid("template", ""), "template": t.name(), "name": t.name(),
		"description": "Printed by 'rackvane nms zabbix'. Capacity is in whole CPUs and devices.",
		"groups":      []object{{"name": zabbixGroup}},
		"items":       t.items, "discovery_rules": t.rules, "valuemaps": t.valueMaps,
		"macros": []object{
			{"macro": intervalMacro, "value": "1m", "description": "The time between polls. Triggers count polls."},
			{"macro": discoveryMacro, "value": "2m", "description": "The time between searches for new rows, and for rows in trouble."},
			{"macro": alwaysMacro, "value": "^$", "description": "The names of the rows that get items even while they are healthy."},
		},
	}
}

func (t *zabbixTemplate) add(w watch) {
	table := mustTable(w.table)
	columns := mustColumns(table, w.leaves)

	var items, triggers []object
	for _, column := range columns {
		items = append(items, t.item(w, column))
	}
	for _, a := range alertsOn(table) {
		triggers = append(triggers, t.trigger(a, columns))
	}

	if len(table.Keys) == 0 {
		t.items, t.triggers = append(t.items, items...), append(t.triggers, triggers...)
		return
	}

	rule := t.discoveryRule(w, table, columns[0])
	rule["item_prototypes"] = items
	if triggers != nil {
		rule["trigger_prototypes"] = triggers
	}
	t.rules = append(t.rules, rule)
}

func alertsOn(table *yang.Table) []alert {
	return slices.DeleteFunc(slices.Clone(alerts), func(a alert) bool { return a.table != table.Path() })
}

// key differs between the roles, so that one host can have both templates.
func (t *zabbixTemplate) key(path string) string {
	return "rackvane." + string(t.role) + strings.ReplaceAll(path, "/", ".")
}

func (t *zabbixTemplate) itemKey(column *yang.Column) string {
	if len(column.Table.Keys) == 0 {
		return t.key(column.Path())
	}
	return t.key(column.Path()) + "[{#SNMPINDEX}]"
}

func (t *zabbixTemplate) item(w watch, column *yang.Column) object {
	title, index := w.title, "0"
	if len(column.Table.Keys) > 0 {
		title, index = title+" {#NAME}", "{#SNMPINDEX}"
	}

	item := object{
		"uuid": t.uuid("item", column.Path()), "key": t.itemKey(column),
		"name":        title + ": " + strings.ReplaceAll(column.Name, "-", " "),
		"description": oneLine(column.Description),
		"type":        "SNMP_AGENT", "snmp_oid": dotted(t.enterprise.Column(column)) + "." + index,
		"delay": intervalMacro, "history": "7d",
		"tags": []object{{"tag": "component", "value": column.Table.Module.Root}},
	}

	// An absent leaf is normal. It must end a problem, not make the item unsupported.
	switch {
	case column.Kind == yang.String:
		item["value_type"], item["trends"] = "TEXT", "0"
		item["preprocessing"] = []object{whenAbsent("")}
	case column.Kind == yang.Bool || column.Kind == yang.Enum:
		item["valuemap"], item["trends"] = t.valueMap(column), "0"
		item["preprocessing"] = []object{whenAbsent("0")}
	case column.Kind == yang.Counter:
		item["value_type"], item["units"] = "FLOAT", "!/s"
		item["preprocessing"] = []object{skipAbsent(), step("CHANGE_PER_SECOND", "")}
	case column.Units == "hundredths":
		item["value_type"] = "FLOAT"
		item["preprocessing"] = []object{skipAbsent(), step("MULTIPLIER", "0.01")}
	default:
		item["units"] = column.Units
		item["preprocessing"] = []object{skipAbsent()}
	}
	return item
}

func step(kind, parameter string) object {
	return object{"type": kind, "parameters": []string{parameter}}
}

func skipAbsent() object {
	s := step("CHECK_NOT_SUPPORTED", "")
	s["error_handler"] = "DISCARD_VALUE"
	return s
}

func whenAbsent(value string) object {
	s := step("CHECK_NOT_SUPPORTED", "")
	s["error_handler"], s["error_handler_params"] = "CUSTOM_VALUE", value
	return s
}

// valueMap adds the names of a leaf's values, and returns a reference to them.
func (t *zabbixTemplate) valueMap(column *yang.Column) object {
	names := column.Enums
	if column.Kind == yang.Bool {
		names = []string{"true", "false"} // A TruthValue.
	}
	var mappings []object
	for value, name := range append([]string{"absent"}, names...) {
		mappings = append(mappings, object{"value": strconv.Itoa(value), "newvalue": name})
	}
	name := "RACKVANE-MIB::" + column.Object
	t.valueMaps = append(t.valueMaps, object{"uuid": t.uuid("valuemap", column.Path()), "name": name, "mappings": mappings})
	return object{"name": name}
}

// badInSNMP returns the number that stands for a.is on the wire.
func (a alert) badInSNMP() string {
	if a.column().Kind == yang.Bool {
		return strconv.FormatUint(2-a.badNumber(), 10)
	}
	return strconv.FormatUint(a.badNumber(), 10)
}

func (t *zabbixTemplate) history(column *yang.Column) string {
	return "/" + t.name() + "/" + t.itemKey(column)
}

// trigger fires when a poll for each of the alert's minutes was bad.
func (t *zabbixTemplate) trigger(a alert, items []*yang.Column) object {
	column := a.column()
	bad := `"gt","0"`
	if a.is != "" {
		bad = `"eq","` + a.badInSNMP() + `"`
	} else if column.Kind == yang.String {
		bad = `"regexp","."`
	}

	expression := fmt.Sprintf("count(%s,#%d,%s)=%[2]d", t.history(column), a.minutes, bad)
	trigger := object{
		"uuid": t.uuid("trigger", a.name), "name": strings.Replace(a.summary, "{}", "{#NAME}", 1),
		"description": a.remedy, "priority": "WARNING", "opdata": "{ITEM.LASTVALUE1}", "manual_close": "YES",
	}
	if a.critical {
		trigger["priority"] = "HIGH"
	}

	// A problem can show only the items of its expression.
	if reason := column.Table.Column("reason"); a.is != "" && slices.Contains(items, reason) {
		expression += fmt.Sprintf(" and length(last(%s))>=0", t.history(reason))
		trigger["opdata"] = "{ITEM.LASTVALUE2}"
	}
	trigger["expression"] = expression
	return trigger
}

func (t *zabbixTemplate) silenceTrigger() object {
	first := watches[t.role][0]
	return object{
		"uuid": t.uuid("trigger", "Down"), "name": "The rackvane " + string(t.role) + " does not answer", "priority": "HIGH",
		"expression":  fmt.Sprintf("nodata(%s,10m)=1", t.history(mustColumns(mustTable(first.table), first.leaves)[0])),
		"description": "Check the process, the SNMP credentials, and that snmp.enterprise is the number given to 'rackvane nms zabbix'.",
	}
}
