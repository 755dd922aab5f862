package compute

import "github.com/rackvane/rackvane/yang"

// amountLeaves are the leaves of the model's capacity grouping, by class.
var amountLeaves = [3]struct{ max, remaining string }{
	{"general-max", "general-remaining"},
	{"graphics-max", "graphics-remaining"},
	{"dedicated-max", "dedicated-remaining"},
}

// Load returns the leaves that move as jobs start and end: of /compute/local, and of the map's nodes and totals.
func Load() []*yang.Column {
	local, node, totals := yang.ColumnFor[*yang.ComputeLocal], yang.ColumnFor[*yang.TopologyNode], yang.ColumnFor[*yang.TopologyTotals]
	return []*yang.Column{
		local("general-remaining"), local("graphics-remaining"), local("dedicated-remaining"), local("capacity-changes"),
		node("general-remaining"), node("graphics-remaining"), node("dedicated-remaining"), node("idle-gpus"),
		totals("general-free"), totals("graphics-free"), totals("dedicated-free"), totals("idle-gpus"),
	}
}

// Of returns the capacity in a row whose table uses the model's capacity
// grouping. It reports false if the row has no state, which means unknown.
func Of(row yang.Row) (Capacity, bool) {
	table := yang.TableOf(row)
	state, known := table.Column("state").Get(row)
	if !known {
		return Capacity{}, false
	}

	c := Capacity{State: State(state.Number - 1)} // the model counts from one, as SMI wants
	for i, a := range c.amounts() {
		most, _ := table.Column(amountLeaves[i].max).Get(row)
		remaining, _ := table.Column(amountLeaves[i].remaining).Get(row)
		*a = Amount{uint32(most.Number), uint32(min(remaining.Number, most.Number))}
	}
	return c, true
}

// Fill sets the leaves of the capacity grouping in a row that is not yet published.
func (c Capacity) Fill(row yang.Row) {
	table := yang.TableOf(row)
	table.Column("state").Set(row, yang.Value{Number: uint64(c.State) + 1})
	for i, a := range c.amounts() {
		table.Column(amountLeaves[i].max).Set(row, yang.Value{Number: uint64(a.Max)})
		table.Column(amountLeaves[i].remaining).Set(row, yang.Value{Number: uint64(a.Remaining)})
	}
}
