package yang

import "slices"

// Roles is a set of the roles in which rackvane runs.
type Roles uint8

// The roles.
const (
	Agent Roles = 1 << iota
	Collector
	Controller
)

// RoleNamed returns the role "agent", "collector" or "controller", or none.
func RoleNamed(name string) Roles {
	return map[string]Roles{"agent": Agent, "collector": Collector, "controller": Controller}[name]
}

// Serves reports whether a table can be in the own tree of one of the roles.
func (r Roles) Serves(t *Table) bool { return r&t.ServedBy != 0 }

// ServesAny reports whether that is so of one of a module's tables.
func (r Roles) ServesAny(m *Module) bool { return slices.ContainsFunc(m.Tables, r.Serves) }

// TablesWhere returns the tables that satisfy keep, in order of object identifier.
func TablesWhere(keep func(*Table) bool) []*Table {
	return slices.DeleteFunc(slices.Collect(Tables()), func(t *Table) bool { return !keep(t) })
}
