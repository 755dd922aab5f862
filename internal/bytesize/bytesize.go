// Package bytesize reads and writes sizes as people do.
package bytesize

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var pattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?$`)

// Parse reads a size such as 512MiB or 1.5 TB. An empty one is zero.
func Parse(s string) (uint64, error) {
	if s == "" {
		return 0, nil
	}
	if m := pattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(s))); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		base := 1000.0
		if m[3] != "" {
			base = 1024
		}
		if n *= math.Pow(base, float64(strings.Index(" KMGT", m[2]))); n < 1<<60 {
			return uint64(math.Round(n)), nil
		}
	}
	return 0, fmt.Errorf("size is %q; write a number and a unit, such as 512MiB or 16GiB", s)
}

// Format writes a size in binary units, to one decimal place.
func Format(size uint64) string {
	n, units := float64(size), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for n >= 1024 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return strconv.FormatFloat(math.Round(n*10)/10, 'f', -1, 64) + units[0]
}
