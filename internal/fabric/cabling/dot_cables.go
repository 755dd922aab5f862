package cabling

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/formats/dot/ast"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

func readDOT(typed string) (cables []Cable, _ error) {
	d, err := parse(strings.ToValidUTF8(typed, "\ufffd"))
	if err != nil {
		return nil, err
	}

	for _, graph := range d.graphs {
		if cables, err = d.appendCables(cables, graph.Stmts); err != nil {
			return nil, err
		}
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

				line := d.standsFor(from.(*ast.Node).ID).line
				cables = append(cables, Cable{A: a, B: b, line: line, shared: slices.ContainsFunc(statement.Attrs, d.saysShared)})
			}
		}
	}
	return cables, nil
}

func (d *document) saysShared(attribute *ast.Attr) bool {
	return d.name(attribute.Key) == "shared" && d.name(attribute.Val) == "true"
}

// A node may go by its MAC address, colons and all.
var nodeAndPort = pattern.New(`(?s)^((?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2}|[^:]*):(.*)$`)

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
