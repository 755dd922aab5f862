package byport_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/collector/internal/byport"
)

func TestListAgreesWithAMap(t *testing.T) {
	random, ports := rand.New(rand.NewPCG(1, 2)), []string{"1", "10", "2", "eth0"}
	var list byport.List[int]
	want := map[string][]int{}

	for step := range 1000 {
		port, value := ports[random.IntN(len(ports))], random.IntN(4)
		if random.IntN(3) == 0 {
			list, want[port] = list.With(port, value), append(want[port], value)
		} else {
			list = list.Without(port, value)
			if at := slices.Index(want[port], value); at >= 0 {
				want[port] = slices.Delete(want[port], at, at+1)
			}
		}

		for _, port := range ports {
			if !slices.EqualFunc(list.At(port), want[port], func(e byport.Entry[int], v int) bool { return e.Value == v }) {
				t.Fatalf("step %d: port %s has %v, want %v", step, port, list.At(port), want[port])
			}
		}
	}
}
