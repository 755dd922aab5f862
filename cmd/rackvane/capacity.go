package main

import (
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/yang"
)

// A capacityView is the compute field, in hundredths.
type capacityView struct {
	State     string     `json:"state"`
	General   amountView `json:"general"`
	Graphics  amountView `json:"graphics"`
	Dedicated amountView `json:"dedicated"`
}

type amountView struct {
	Max       uint32 `json:"max"`
	Remaining uint32 `json:"remaining"`
}

// viewCapacity returns nil for a row whose capacity is unknown.
func viewCapacity(row yang.Row) *capacityView {
	c, known := compute.Of(row)
	if !known {
		return nil
	}
	return &capacityView{c.State.String(), amountView(c.General), amountView(c.Graphics), amountView(c.Dedicated)}
}

var capacityHeadings = []any{"STATE", "CPU FREE", "GPU FREE", "ACCEL FREE"}

// cells returns a cell for each of capacityHeadings.
func (c *capacityView) cells() []any {
	if c == nil {
		return []any{"", "", "", ""}
	}
	return []any{c.State, c.General, c.Graphics, c.Dedicated}
}

func (a amountView) String() string {
	if a.Max == 0 {
		return ""
	}
	return units(a.Remaining) + "/" + units(a.Max)
}
