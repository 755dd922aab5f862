package nms

import (
	"crypto/sha256"
	"encoding/hex"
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
	// names are the leaves by which people know the rows of a list.
	names string
	// chosenOnly is for a table that grows with the cluster: a row gets items only
	// if alwaysMacro matches its name.
	chosenOnly bool
}

// watches starts, for each role, with a leaf that is always present.
var watches = map[role][]watch{
	agent: {
		{table: "/compute/local", title: "Node", leaves: maxCapacity + " " + remainingCapacity + " state reason lldp-problem"},
		{table: "/compute/device", title: "Device", names: "name", leaves: "remaining healthy reason"},
		{table: "/compute/statistics", title: "Port", names: "port", leaves: "deletes frames-in-errors"},
		{table: "/compute/member", title: "Member", names: "address", leaves: "stale reason", chosenOnly: true},
	},
	collector: {
		{table: "/topology/totals", title: "Total", leaves: "nodes compute-nodes stale-nodes fault-nodes links unresolved-links " + maxCapacity + " " + freeCapacity},
		{table: "/topology/health", title: "Findings", leaves: "critical warning muted"},
		{table: "/topology/domain", title: "Domain", names: "name", leaves: "compute-nodes stale-nodes fault-nodes " + maxCapacity + " " + freeCapacity},
		{table: "/topology/rail", title: "Rail", names: "name", leaves: "graphics-max graphics-free"},
		{table: "/topology/leaf", title: "Leaf", names: "name", leaves: "compute-nodes graphics-free"},
		{table: "/topology/node", title: "Node", names: "name id", leaves: "state reason graphics-max graphics-remaining", chosenOnly: true},
		{table: "/topology/target", title: "Target", names: "name address", leaves: "state reason", chosenOnly: true},
		{table: "/qp-cache/nic", title: "NIC", names: "node-name name", leaves: "above-threshold activity source mode", chosenOnly: true},
		{table: "/pool/local", title: "Pool", leaves: "reason"},
		{table: "/pool/device", title: "Pooled device", names: "name guid", leaves: "fault", chosenOnly: true},
		{table: "/pool/entity", title: "Pooled entity", names: "name guid", leaves: "state reason", chosenOnly: true},
	},
}

// A zabbixTemplate gathers the parts of one role's template.
type zabbixTemplate struct {
	enterprise mib.Enterprise
	role       role

	items, rules, valueMaps []object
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
		triggers = append(triggers, t.silenceTrigger())

		if r == collector {
			t.rules = append(t.rules, t.findingRule())
			triggers = append(triggers, t.notJudgingTrigger(), t.floodTrigger())
		}
		templates = append(templates, t.export())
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
			{"macro": discoveryMacro, "value": "2m", "description": "The time between searches for new rows, and for findings."},
			{"macro": alwaysMacro, "value": "^$", "description": "The names of the nodes, targets, members, NICs, pooled devices and entities that get items."},
		},
	}
}

func (t *zabbixTemplate) add(w watch) {
	if len(mustTable(w.table).Keys) == 0 {
		t.items = append(t.items, t.itemsOf(w)...)
	} else {
		t.rules = append(t.rules, t.rowRule(w))
	}
}

func (w watch) columns() []*yang.Column { return mustColumns(mustTable(w.table), w.leaves) }

func (t *zabbixTemplate) itemsOf(w watch) (items []object) {
	for _, column := range w.columns() {
		items = append(items, t.item(w, column))
	}
	return items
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
