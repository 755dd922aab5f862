package cabling

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var site = fixture.Topology("gpu-01:eth0 leaf1.example.net:Ethernet1/1", "gpu-02:eth0 leaf1.example.net:xe-0/0/2:1")

func outcome(s *mib.Snapshot, plan string) string {
	cables, err := Read(strings.NewReader(plan))
	if err != nil {
		return err.Error()
	}
	report, err := Check(fabric.Read(s), cables, false)
	if err != nil {
		return err.Error()
	}
	lines := []string{fmt.Sprint(report.Correct, " of ", report.Planned)}
	for _, f := range report.Findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Verdict, " ", f.Planned, " ", f.Found, " ", f.Note)))
	}
	return strings.Join(lines, "; ")
}

func TestPlansAsPeopleTypeThem(t *testing.T) {
	for _, plan := range []string{
		`graph G { "gpu-01":"eth0" -- "leaf1":"Ethernet1/1"; "gpu-02":"eth0" -- "leaf1":"xe-0/0/2:1"; }`,
		"\ufeff# Rack 7's plan\r\nGRAPH rack-7 {\r\n\r\n  LEAF1:ethernet1/1--GPU-01.example.net:ETH0 // first\r\n" +
			"  /* and\r\n second */ gpu-02:eth0 -- leaf1.example.net.:xe-0/0/2:1 # last\r\n}\r\n",
		`strict digraph { graph [hostidtype="hostname", version="1:0"]; node [shape=box]; leaf1
			subgraph a { "gpu-01:eth0" -> "leaf1" : Ethernet1/1 [BFD="upMinTx=150"] }
			“gpu-02”:‘eth0’ — 'leaf1':'xe-0/0/2:1'; leaf1:Ethernet1/1 -> gpu-01:eth0 }`,
		"# old line ends\rgraph {\r gpu-01:eth0\u00a0->\u00a0leaf1:Ethernet1/1 [penwidth=.5, x=-1],\r gpu-02:eth0 -- leaf1:xe-0/0/2:1\r" +
			`"02:00:00:00:00:01" [shape=box] };`,
	} {
		if got := outcome(site, plan); got != "2 of 2" {
			t.Errorf("%s:\n%s", plan, got)
		}
	}
}

func TestUnreadablePlans(t *testing.T) {
	for plan, want := range map[string]string{
		"":                                   "lists no cable",
		"graph G {}":                         "lists no cable",
		"Rack plan\ngraph G { a:1 -- b:1 }":  "line 1 is not DOT",
		"graph G {\n a:1 -- b:1\n a:2 -- }":  "line 3 is not DOT",
		"graph G { a:1 -- b }":               "lacks a port",
		"graph G { a:1 b:1 }":                "a:1 is one end with no other",
		"graph G { a:1 -- { b:1 c:1 } }":     "from a to {...} lacks a port",
		"graph G " + strings.Repeat("{", 99): "99 deep",
	} {
		if got := outcome(site, plan); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", plan, got, want)
		}
	}
}

// unclosedMarks can each be repeated without closing what they open.
var unclosedMarks = map[string]string{
	"comment": "/* a ", "quote": `\"a `, "curly-quote": "“a ", "single-quote": "‘a ", "html": "<a ", "bracket": "[a ",
}

func withUnclosed(mark string, count int) string {
	return "graph G {\n a:1 -- b:1\n " + strings.TrimPrefix(strings.Repeat(mark, count), `\`) + "\n}\n"
}

// At a cost that grows with the square, each of these would take most of an hour.
func TestManyUnclosedMarksAreRefused(t *testing.T) {
	for name, mark := range unclosedMarks {
		if got := outcome(site, withUnclosed(mark, 100_000)); !strings.HasPrefix(got, "line 3 ") {
			t.Errorf("%s: got %.80s", name, got)
		}
	}
}

func TestTheLineOfAnUnclosedMark(t *testing.T) {
	for plan, want := range map[string]string{
		"graph G {\n a:1 -- b:1 /* spare\n a:2 -- b:2\n}":   "line 2 opens a quote or a comment",
		"graph G { a:1 -- b:1 }\n\n/*/":                     "line 3 opens a quote or a comment",
		"graph G {\n a:1 -- b:\"1\n}\\":                     "line 2 opens a quote or a comment",
		"graph G { a:1 -- b:\"":                             "line 1 opens a quote or a comment",
		"graph G { = \n a:1 -- b:\"1 }":                     "line 1 is not DOT",
		"graph G { gpu-01:eth0 -- leaf1:Ethernet1/1 } /**/": "1 of 1",
	} {
		if got := outcome(site, plan); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", plan, got, want)
		}
	}
}

func BenchmarkUnclosedMarks(b *testing.B) {
	for name, mark := range unclosedMarks {
		for _, count := range []int{10_000, 100_000} {
			plan := withUnclosed(mark, count)
			b.Run(fmt.Sprint(name, "=", count), func(b *testing.B) {
				for b.Loop() {
					_, _ = Read(strings.NewReader(plan))
				}
			})
		}
	}
}

func TestFindings(t *testing.T) {
	const plan = "graph { gpu1:eth0 -- leaf:1; gpu2:eth0 -- leaf:2 }"
	for want, cables := range map[string][]string{
		"1 of 2; miswired gpu2:eth0 -- leaf:2 [gpu2:eth0 -- leaf:5]":              {"gpu1:eth0 leaf:1", "gpu2:eth0 leaf:5"},
		"1 of 2; missing gpu2:eth0 -- leaf:2 [] no node is named gpu2":            {"gpu1:eth0 leaf:1"},
		"2 of 2; unexpected <nil> [gpu2:eth1 -- leaf:3]":                          {"gpu1:eth0 leaf:1", "gpu2:eth0 leaf:2", "gpu2:eth1 leaf:3"},
		"2 nodes are named \"leaf\"; give a chassis ID, such as leaf.a or leaf.b": {"gpu1:eth0 leaf.a:1", "gpu2:eth0 leaf.b:2"},
		"0 of 2; miswired gpu1:eth0 -- leaf:1 [gpu1:eth0 -- leaf:2 gpu2:eth0 -- leaf:1]; " +
			"miswired gpu2:eth0 -- leaf:2 [gpu1:eth0 -- leaf:2 gpu2:eth0 -- leaf:1]": {"gpu1:eth0 leaf:2", "gpu2:eth0 leaf:1"},
	} {
		if got := outcome(fixture.Topology(cables...), plan); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestStaleLinks(t *testing.T) {
	s := fixture.Topology("gpu1:eth0 leaf:1")
	txn := s.Begin()
	for link := range mib.All[*yang.TopologyLink](s) {
		stale := *link
		stale.Stale = new(true)
		txn.Put(&stale)
	}
	for _, step := range [][2]string{{"gpu1", "missing gpu1:eth0 -- leaf:1 [] gpu1 does not answer"}, {"leaf", "unverified"}} {
		txn.Put(&yang.TopologyNode{Id: &step[0], Stale: new(true)})
		if got := outcome(txn.Snapshot(), "graph { gpu1:eth0 -- leaf:1 }"); !strings.Contains(got, step[1]) {
			t.Errorf("with %s silent: got %s", step[0], got)
		}
	}
}

func TestAnExportedPlanPasses(t *testing.T) {
	txn := fixture.Topology("a:\"1\\ b:#2", "c: d:n", "e:-- f://").Begin()
	for id, name := range map[string]string{"a": `x" -- "y\`, "b": "twin", "c": "twin", "d": "graph", "e": " padded ", "f": "東京\ufffd"} {
		txn.Put(&yang.TopologyNode{Id: &id, Name: &name})
	}
	if plan := string(Write(Cables(fabric.Read(txn.Snapshot())))); outcome(txn.Snapshot(), plan) != "3 of 3" {
		t.Errorf("%s: %s", plan, outcome(txn.Snapshot(), plan))
	}
}

func FuzzRead(f *testing.F) {
	f.Add("graph G { gpu-01:eth0 -- \"leaf1\":Ethernet1/1 # c\n subgraph { 02:00:00:00:00:01:p -- 'b':'1' } }")
	for _, plan := range csvForms() {
		f.Add(plan)
	}
	f.Fuzz(func(t *testing.T, plan string) {
		cables, err := Read(strings.NewReader(plan))
		if err != nil || strings.ContainsAny(fmt.Sprint(cables), "\n\r") || !utf8.ValidString(plan) {
			return
		}
		if again, err := Read(bytes.NewReader(Write(cables))); err != nil || !slices.EqualFunc(again, cables, func(x, y Cable) bool { return x.A == y.A && x.B == y.B }) {
			t.Errorf("%q came back as %q, %v", cables, again, err)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		var cables []string
		for i := range size {
			cables = append(cables, fmt.Sprintf("gpu%d:ib%d leaf%d:swp%d", i/8, i%8, i/32, i%32))
		}
		s := fixture.Topology(cables...)
		plan := string(Write(Cables(fabric.Read(s))))
		b.Run(fmt.Sprint("cables=", size), func(b *testing.B) {
			for b.Loop() {
				if got := outcome(s, plan); got != fmt.Sprint(size, " of ", size) {
					b.Fatalf("got %.80s", got)
				}
			}
		})
	}
}
