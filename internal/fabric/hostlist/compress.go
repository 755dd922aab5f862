package hostlist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// Slurm 22.05 takes a range only at the end of a name.
var numbered = pattern.New(`^(.*\D)(\d{1,9})$`)

// A series is the names that differ only in a final number of some width.
type series struct {
	prefix string
	digits int
}

// Compress folds different host names into one list, in their natural order.
func Compress(names []string) string {
	var parts []string
	numbers := map[series][]int{}
	for _, name := range names {
		match := numbered.FindStringSubmatch(name)
		if match == nil {
			parts = append(parts, name)
			continue
		}

		s := series{prefix: match[1], digits: len(match[2])}
		n, _ := strconv.Atoi(match[2]) // Nine digits always fit.
		numbers[s] = append(numbers[s], n)
	}

	for s, all := range numbers {
		parts = append(parts, s.format(all))
	}
	slices.SortFunc(parts, text.CompareNatural)
	return strings.Join(parts, ",")
}

func (s series) format(numbers []int) string {
	spell := func(n int) string { return fmt.Sprintf("%0*d", s.digits, n) }
	if len(numbers) == 1 {
		return s.prefix + spell(numbers[0])
	}

	slices.Sort(numbers)
	var runs []string
	for len(numbers) > 0 {
		length := 1
		for length < len(numbers) && numbers[length] == numbers[0]+length {
			length++
		}

		run := spell(numbers[0])
		if length > 1 {
			run += "-" + spell(numbers[length-1])
		}
		runs = append(runs, run)
		numbers = numbers[length:]
	}
	return s.prefix + "[" + strings.Join(runs, ",") + "]"
}
