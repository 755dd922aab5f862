// Package pattern holds regular expressions that are compiled when first used. The one binary
// has those of every role and command, and an agent would keep them all for the few that it needs.
package pattern

import (
	"regexp"
	"sync"
)

// A Pattern is a regular expression in the program's own text. Its methods are regexp.Regexp's.
type Pattern struct {
	source   string
	once     sync.Once
	compiled *regexp.Regexp
}

// New returns a Pattern whose first use panics if the expression is not valid.
func New(expression string) *Pattern { return &Pattern{source: expression} }

// Regexp returns the compiled expression.
func (p *Pattern) Regexp() *regexp.Regexp {
	p.once.Do(func() { p.compiled = regexp.MustCompile(p.source) })
	return p.compiled
}

// MatchString reports whether s holds a match.
func (p *Pattern) MatchString(s string) bool { return p.Regexp().MatchString(s) }

// FindStringSubmatch returns the first match and its groups, or nil.
func (p *Pattern) FindStringSubmatch(s string) []string { return p.Regexp().FindStringSubmatch(s) }

// ReplaceAllString replaces every match.
func (p *Pattern) ReplaceAllString(s, with string) string {
	return p.Regexp().ReplaceAllString(s, with)
}
