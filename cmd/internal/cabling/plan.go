// Package cabling reads and writes cabling plans in the DOT form of Cumulus PTM,
// and holds them against a fabric.
package cabling

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"
)

const (
	maxPlanBytes = 32 << 20
	example      = `"leaf1":"swp1" -- "gpu01":"eth0"`
)

// An End is a port of a node.
type End struct {
	Node string `json:"node"`
	Port string `json:"port"`
}

func (e End) String() string { return e.Node + ":" + e.Port }

// A Cable joins two ends, in no particular direction.
type Cable struct {
	A End `json:"a"`
	B End `json:"b"`
}

func (c Cable) String() string { return c.A.String() + " -- " + c.B.String() }

// Read returns a plan's cables.
func Read(r io.Reader) ([]Cable, error) {
	typed, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxPlanBytes+1))
	if err != nil {
		return nil, err
	} else if len(typed) > maxPlanBytes {
		return nil, fmt.Errorf("it is over %d MiB; split it, and check each part with --planned-nodes", maxPlanBytes>>20)
	}
	source := strictDOT(string(typed))
	if strings.TrimSpace(source) == "" {
		return nil, errNoCable
	}
	file, err := dot.ParseString(source)
	if err != nil {
		line, _, _ := strings.Cut(err.Error(), ":") // Columns count the quotes that were added.
		return nil, fmt.Errorf("line %s is not DOT; a plan is graph G { %s }, with # before a comment or a title", line, example)
	}
	var cables []Cable
	for _, graph := range file.Graphs {
		if cables, err = appendCables(cables, graph.Stmts); err != nil {
			return nil, err
		}
	}
	if len(cables) == 0 {
		return nil, errNoCable
	}
	return cables, nil
}

var errNoCable = errors.New("it lists no cable; write each as " + example + " inside graph G { }")

const word = `[\pL\pN_][\pL\pN_.@]*(?:[-/+][\pL\pN_.@]+)*`

var (
	token = regexp.MustCompile(`"(?:[^"\\]|\\(?s:.))*"|“[^”"\n]*”|['‘][^'’"\n]*['’]|(?s:/\*.*?\*/)|(?://|#)[^\n]*|[–—]|:?` + word + `(?::` + word + `)*`)
	// A node may go by its MAC address, colons and all.
	nodeAndPort = regexp.MustCompile(`(?s)^((?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2}|[^:]*):(.*)$`)
	keyword     = regexp.MustCompile(`(?i)^(strict|graph|digraph|subgraph|node|edge)$`)
)

// strictDOT quotes the names that people leave bare, such as gpu-01:Ethernet1/1,
// undoes a word processor's quotes and dashes, and drops comments. Lines stay.
func strictDOT(typed string) string {
	return token.ReplaceAllStringFunc(typed, func(t string) string {
		switch first := []rune(t)[0]; first {
		case '"':
			return t
		case '“', '‘', '\'':
			return `"` + strings.Trim(t, `“”‘’'`) + `"`
		case '/', '#':
			return " " + strings.Repeat("\n", strings.Count(t, "\n"))
		case '–', '—':
			return "--"
		case ':':
			return `:"` + t[1:] + `"`
		}
		if keyword.MatchString(t) {
			return strings.ToLower(t)
		}
		return `"` + t + `"`
	})
}

func appendCables(cables []Cable, statements []ast.Stmt) (_ []Cable, err error) {
	for _, statement := range statements {
		switch statement := statement.(type) {
		case *ast.Subgraph:
			if cables, err = appendCables(cables, statement.Stmts); err != nil {
				return nil, err
			}
		case *ast.NodeStmt:
			if _, isEnd := endOf(statement.Node); isEnd {
				return nil, fmt.Errorf("%s is one end with no other; write each cable as %s", statement.Node, example)
			}
		case *ast.EdgeStmt:
			for from, edge := statement.From, statement.To; edge != nil; from, edge = edge.Vertex, edge.To {
				a, hasA := endOf(from)
				b, hasB := endOf(edge.Vertex)
				if !hasA || !hasB {
					return nil, fmt.Errorf("%.80s -- %.80s lacks a port; write each cable as %s", from, edge.Vertex, example)
				}
				cables = append(cables, Cable{a, b})
			}
		}
	}
	return cables, nil
}

func endOf(vertex ast.Vertex) (End, bool) {
	node, isNode := vertex.(*ast.Node)
	if !isNode {
		return End{}, false
	}
	if node.Port != nil {
		return End{unquote(node.ID), unquote(node.Port.ID)}, true
	}
	parts := nodeAndPort.FindStringSubmatch(unquote(node.ID))
	if parts == nil {
		return End{}, false
	}
	return End{strings.TrimSpace(parts[1]), strings.TrimSpace(parts[2])}, true
}

var (
	unescape = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	escape   = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
)

func unquote(id string) string {
	return strings.TrimSpace(unescape.Replace(strings.TrimSuffix(strings.TrimPrefix(id, `"`), `"`)))
}

// Write returns cables as a plan.
func Write(cables []Cable) []byte {
	plan := []byte("graph G {\n")
	for _, c := range cables {
		plan = fmt.Appendf(plan, "\t\"%s\":\"%s\" -- \"%s\":\"%s\";\n",
			escape.Replace(c.A.Node), escape.Replace(c.A.Port), escape.Replace(c.B.Node), escape.Replace(c.B.Port))
	}
	return append(plan, "}\n"...)
}
