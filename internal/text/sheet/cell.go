package sheet

import (
	"strings"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

var word = pattern.New(`\p{Lu}?\p{Ll}+|\p{Lu}+|\p{Lo}+|\pN+`)

// Words returns a heading's words in lower case, however they are joined: "Side A",
// "side_a", "SIDE-A" and "sideA" have the same.
func Words(heading string) []string {
	words := word.Regexp().FindAllString(heading, -1)
	for i, w := range words {
		words[i] = strings.ToLower(w)
	}
	return words
}

// Escape keeps a spreadsheet from running a cell as a formula, also where its locale
// splits cells at semicolons.
func Escape(cell string) string {
	return eachPart(cell, func(part string) string {
		if isFormula(part) {
			return "'" + part
		}
		return part
	})
}

// Unescape is the inverse of Escape.
func Unescape(cell string) string {
	return eachPart(cell, func(part string) string {
		if isFormula(part) {
			return strings.TrimPrefix(part, "'")
		}
		return part
	})
}

func eachPart(cell string, change func(string) string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		parts[i] = change(part)
	}
	return strings.Join(parts, ";")
}

// isFormula is true of an escaped formula too, so that a name's own apostrophe is kept.
func isFormula(part string) bool {
	start := strings.TrimLeft(strings.TrimLeft(part, "'"), ` "`)
	return start != "" && strings.ContainsAny(start[:1], "=+-@")
}
