package qptrace

import (
	"math"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

var (
	grouped    = pattern.New(`^[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+|([ '’\x{a0}\x{202f}]\d{3})+)$`)
	separators = pattern.New(`\D`)
)

// A numberColumn reads numbers as a spreadsheet formats them. Whether 17.000 is
// seventeen or seventeen thousand follows from the cells above it.
type numberColumn struct {
	noDecimals bool // a cell was whole, and did not show any
	noGroups   bool // a cell was long, and did not show any
}

// whole reads plain digits, and groups of them where that is what they must be.
func (c *numberColumn) whole(s string) (uint64, bool) {
	if n, err := strconv.ParseUint(s, 10, 64); err == nil {
		c.noDecimals, c.noGroups = true, c.noGroups || n >= 1000
		return n, true
	}
	mayBeFraction := strings.Count(s, ",")+strings.Count(s, ".") == 1
	if mayBeFraction && (c.noGroups || !c.noDecimals) || !grouped.MatchString(s) {
		return 0, false
	}
	return c.ungroup(s)
}

func (c *numberColumn) ungroup(s string) (uint64, bool) {
	n, err := strconv.ParseUint(separators.ReplaceAllString(s, ""), 10, 64)
	c.noDecimals = true
	return n, err == nil
}

func (c *numberColumn) time(s string) (float64, bool) {
	if n, ok := c.whole(s); ok {
		return float64(n), true
	}
	f, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	c.noGroups = true
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// qp also takes 0x11, as RDMA tools print it, and 17.0 or 17,00.
func (c *numberColumn) qp(s string) (uint32, bool) {
	if n, ok := c.whole(s); ok {
		return uint32(n), n <= math.MaxUint32
	}

	base, point := 10, strings.IndexAny(s, ".,")
	switch fraction := s[point+1:]; {
	case len(s) > 2 && strings.EqualFold(s[:2], "0x"):
		s, base = s[2:], 16
	case point < 0:
	case strings.Trim(fraction, "0") == "" && !grouped.MatchString(s):
		s = s[:point]
	case strings.Trim(fraction, "0") != "" && grouped.MatchString(s) && !c.noGroups:
		n, ok := c.ungroup(s) // No QP has a fraction.
		return uint32(n), ok && n <= math.MaxUint32
	}

	n, err := strconv.ParseUint(s, base, 32)
	return uint32(n), err == nil
}
