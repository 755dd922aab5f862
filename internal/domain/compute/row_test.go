package compute

import (
	"testing"

	"github.com/rackvane/rackvane/yang"
)

func TestRows(t *testing.T) {
	if c, known := Of(&yang.ComputeRemote{}); known {
		t.Errorf("an empty row has %v", c)
	}
	for state := range Fault + 1 {
		want, row := Capacity{State: state, General: Amount{6, 5}, Graphics: Amount{4, 3}, Dedicated: Amount{2, 1}}, &yang.ComputeRemote{}
		want.Fill(row)
		if row.State.String() != state.String() || row.GetGraphicsRemaining() != 3 || row.GetDedicatedMax() != 2 {
			t.Errorf("%v became %+v", want, row)
		}
		if got, known := Of(row); !known || got != want {
			t.Errorf("%v came back as %v", want, got)
		}
	}
}
