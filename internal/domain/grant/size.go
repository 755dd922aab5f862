package grant

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// maxSize keeps sums of sizes, and offsets into them, within an int64.
const maxSize = humanize.EiByte

// ParseSize reads a size such as 512MiB or 1.5 TB. An empty one is zero.
func ParseSize(s string) (uint64, error) {
	if s == "" {
		return 0, nil
	}

	// humanize drops commas, and so would read 1,5 TB as 15 TB.
	size, err := humanize.ParseBytes(strings.TrimSpace(s))
	if err != nil || size >= maxSize || strings.Contains(s, ",") {
		return 0, fmt.Errorf("size is %q; write a number and a unit, such as 512MiB or 1.5TB", s)
	}
	return size, nil
}
