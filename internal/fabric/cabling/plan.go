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
	"gonum.org/v1/gonum/graph/formats/dot/ast"
)

const (
	// MaxPlanBytes is the size of the largest plan that Read takes.
	MaxPlanBytes = 32 << 20

	example = `"leaf1":"swp1" -- "gpu01":"eth0"`
)

// ErrTooLarge is matched by the error for a plan that must be checked in parts.
var ErrTooLarge = errors.New("split it")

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
	typed, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), MaxPlanBytes+1))
	if err != nil {
		return nil, err
	} else if len(typed) > MaxPlanBytes {
		return nil, fmt.Errorf("it is over %d MiB; %w", MaxPlanBytes>>20, ErrTooLarge)
	}

	d, err := parse(string(typed))
	if err != nil {
		return nil, err
	}

	var cables []Cable
	for _, graph := range d.graphs {
		if cables, err = d.appendCables(cables, graph.Stmts); err != nil {
			return nil, err
		}
	}

	if len(cables) == 0 {
		return nil, errors.New("it lists no cable; write each as " + example + " inside graph G { }")
	}
	return cables, nil
}

func (d *document) appendCables(cables []Cable, statements []ast.Stmt) (_ []Cable, err error) {
	for _, statement := range statements {
		switch statement := statement.(type) {
		case *ast.Subgraph:
			if cables, err = d.appendCables(cables, statement.Stmts); err != nil {
				return nil, err
			}
		case *ast.NodeStmt:
			if end, isEnd := d.endOf(statement.Node); isEnd && len(statement.Attrs) == 0 {
				return nil, fmt.Errorf("%.80s is one end with no other; write each cable as %s", end, example)
			}
		case *ast.EdgeStmt:
			for from, edge := statement.From, statement.To; edge != nil; from, edge = edge.Vertex, edge.To {
				a, hasA := d.endOf(from)
				b, hasB := d.endOf(edge.Vertex)
				if !hasA || !hasB {
					return nil, fmt.Errorf("the cable from %.80s to %.80s lacks a port; write each as %s", a.Node, b.Node, example)
				}
				cables = append(cables, Cable{A: a, B: b})
			}
		}
	}
	return cables, nil
}

// A node may go by its MAC address, colons and all.
var nodeAndPort = regexp.MustCompile(`(?s)^((?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2}|[^:]*):(.*)$`)

func (d *document) endOf(vertex ast.Vertex) (_ End, hasPort bool) {
	node, isNode := vertex.(*ast.Node)
	if !isNode {
		return End{Node: "{...}"}, false
	}

	name := d.name(node.ID)
	if node.Port != nil {
		return End{Node: name, Port: d.name(node.Port.ID)}, true
	}

	parts := nodeAndPort.FindStringSubmatch(name)
	if parts == nil {
		return End{Node: name}, false
	}
	return End{Node: strings.TrimSpace(parts[1]), Port: strings.TrimSpace(parts[2])}, true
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
