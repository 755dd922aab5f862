package infiniband

import (
	"strconv"
	"strings"
)

// A cursor reads a line from left to right, with any space between its parts, or none.
// After a part that is not there it stays failed, and gives zeros.
type cursor struct {
	rest   string
	failed bool
}

// skip passes over a text if it comes next, and reports whether it did.
func (c *cursor) skip(text string) (found bool) {
	c.rest, found = strings.CutPrefix(strings.TrimSpace(c.rest), text)
	return found
}

func (c *cursor) expect(text string) {
	if !c.skip(text) {
		c.failed = true
	}
}

// word returns what comes before the next space.
func (c *cursor) word() (word string) {
	word, c.rest, _ = strings.Cut(strings.TrimSpace(c.rest), " ")
	return word
}

func (c *cursor) number(base, bits int) uint64 {
	digits := "0123456789"
	if base == 16 {
		digits = "0123456789abcdefABCDEF"
	}

	text := strings.TrimSpace(c.rest)
	c.rest = strings.TrimLeft(text, digits)

	n, err := strconv.ParseUint(text[:len(text)-len(c.rest)], base, bits)
	c.failed = c.failed || err != nil
	return n
}

func (c *cursor) portNumber() uint8 { return uint8(c.number(10, 8)) }

// guid reads one with or without its leading zeros.
func (c *cursor) guid() guid {
	c.skip("0x")
	return guid(c.number(16, 64))
}

// quoted returns what lies between the next quote and the last, since the text may hold any.
func (c *cursor) quoted(quote string) string {
	first, last := strings.Index(c.rest, quote), strings.LastIndex(c.rest, quote)
	if first == last {
		c.failed = true
		return ""
	}

	text := c.rest[first+1 : last]
	c.rest = c.rest[last+1:]
	return text
}
