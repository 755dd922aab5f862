package cabling

import (
	"fmt"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

// The parser recurses into braces, which maxDepth bounds, and along chains of cables.
const maxDepth = 32

const (
	quoted = `"(?:[^"\\]|\\(?s:.))*` // All but the closing quote.
	letter = `\pL\pN\pM\p{So}_`
	word   = `[` + letter + `][` + letter + `.@]*(?:[-/+][` + letter + `.@]+)*`
)

var (
	// No opening mark may start a search that fails after passing others of its kind,
	// or many of them would cost the square of their number. So a quote or a comment
	// ends with the plan at the latest, and a word processor's quote at the next one.
	token = pattern.New(strings.Join([]string{
		quoted + `(?:"|\\?$)`, `“[^“”"\n]*”`, `['‘][^'‘’"\n]*['’]`,
		`(?s:/\*.*?(?:\*/|$))`, `(?://|#)[^\n]*`, `\p{Zs}+`, `\n`,
		`-[->]`, `[–—{,“‘]`, `\};?`, `= *[-.][\d.]+`,
		`:?` + word + `(?::` + word + `)*`,
	}, "|"))
	closed  = pattern.New(`^(?:` + quoted + `"|(?s:/\*.*\*/))$`)
	keyword = pattern.New(`(?i)^(strict|graph|digraph|subgraph|node|edge)$`)

	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	unescape = strings.NewReplacer(`\"`, `"`, `\\`, `\`, "\\\n", "")
	escape   = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
)

// notDOT stops the parser, unless an earlier mistake does.
const notDOT = "!"

// A document is a parsed plan. The parser is stricter than people are, about names
// above all, so in its tree each name is a stand-in: x0, x1 and so on.
type document struct {
	graphs []*ast.Graph
	names  []typedName

	line, depth, deepest, edges int
}

type typedName struct {
	text string
	line int
}

func parse(typed string) (*document, error) {
	d := &document{line: 1}
	unclosed := ""
	source := token.Regexp().ReplaceAllStringFunc(typed, func(t string) string {
		if isUnclosed(t, typed) {
			unclosed = t
			return notDOT
		}

		strict, breaks := d.strict(t), strings.Count(t, "\n")
		d.line += breaks
		return strict + strings.Repeat("\n", breaks)
	})

	switch {
	case strings.TrimSpace(source) == "":
		return d, nil
	case d.deepest > maxDepth:
		return nil, fmt.Errorf("its braces are %d deep; nest at most %d", d.deepest, maxDepth)
	case d.edges > maxCables:
		return nil, errTooManyCables
	}
	file, err := dot.ParseString(source)
	if err != nil {
		line, _, _ := strings.Cut(err.Error(), ":") // The rest speaks of stand-ins.
		if unclosed != "" && line == strconv.Itoa(strings.Count(source, "\n")+1) {
			return nil, fmt.Errorf("line %s opens a quote or a comment that is never closed; close it, or remove its mark", line)
		}
		return nil, fmt.Errorf("line %s is not DOT; a plan is graph G { %s }, with # before a comment or a title", line, example)
	}
	d.graphs = file.Graphs
	return d, nil
}

// isUnclosed reports whether a token is a quote or a comment that only the plan's end has ended.
func isUnclosed(t, plan string) bool {
	opens := strings.HasPrefix(t, `"`) || strings.HasPrefix(t, "/*")
	return opens && strings.HasSuffix(plan, t) && !closed.MatchString(t)
}

// strict returns a token as the parser takes it. People leave names bare, such as
// gpu-01:Ethernet1/1, and word processors change quotes, dashes and spaces.
func (d *document) strict(t string) string {
	switch first := []rune(t)[0]; first {
	case '"':
		return d.standIn(unescape.Replace(t[1 : len(t)-1]))
	case '“', '‘', '\'':
		if t == string(first) {
			return notDOT
		}
		return d.standIn(strings.Trim(t, `“”‘’'`))
	case ':':
		return ":" + d.standIn(t[1:])
	case '=':
		return "=" + d.standIn(t[1:])
	case '-', '–', '—':
		d.edges++
		return "--"
	case '{':
		d.depth++
		d.deepest = max(d.deepest, d.depth)
		return t
	case '}':
		d.depth--
		return "}"
	case ',':
		return ";"
	case '/', '#':
		return " "
	}

	switch {
	case strings.TrimSpace(t) == "":
		return " "
	case keyword.MatchString(t):
		return strings.TrimPrefix(strings.ToLower(t), "di") // A cable has no direction.
	}
	return d.standIn(t)
}

func (d *document) standIn(name string) string {
	d.names = append(d.names, typedName{text: strings.TrimSpace(name), line: d.line})
	return " x" + strconv.Itoa(len(d.names)-1) + " "
}

func (d *document) name(id string) string { return d.standsFor(id).text }

// standsFor returns what was typed in place of an ID.
func (d *document) standsFor(id string) typedName {
	if i, err := strconv.Atoi(strings.TrimPrefix(id, "x")); err == nil && i >= 0 && i < len(d.names) {
		return d.names[i]
	}
	return typedName{text: id}
}
