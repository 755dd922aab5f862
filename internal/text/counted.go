package text

import "fmt"

// Counted returns a number with its noun: "1 link", "2 links".
func Counted[N int | uint32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
