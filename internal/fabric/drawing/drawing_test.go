package drawing

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An element is a node of a drawing, as an XML parser reads it.
type element struct {
	XMLName  xml.Name
	Class    string    `xml:"class,attr"`
	D        string    `xml:"d,attr"`
	X        int       `xml:"x,attr"`
	Y        int       `xml:"y,attr"`
	Width    int       `xml:"width,attr"`
	Height   int       `xml:"height,attr"`
	Title    string    `xml:"title"`
	Children []element `xml:",any"`
}

func parse(t rapid.TB, svg []byte) (root element) {
	t.Helper()
	if err := xml.Unmarshal(svg, &root); err != nil {
		t.Fatalf("%v in\n%s", err, svg)
	}
	return root
}

// all returns the elements that have a style class, or every one for "".
func (e element) all(class string) (found []element) {
	if class == "" || slices.Contains(strings.Fields(e.Class), class) {
		found = append(found, e)
	}
	for _, child := range e.Children {
		found = append(found, child.all(class)...)
	}
	return found
}

func (e element) node(t *testing.T, name string) element {
	t.Helper()
	for _, n := range e.all("node") {
		if strings.HasPrefix(n.Title, name+" · ") {
			return n
		}
	}
	t.Fatalf("%s is not drawn", name)
	return element{}
}

func changed(s *mib.Snapshot, name string, change func(*yang.TopologyNode)) *mib.Snapshot {
	node := *mib.Get(s, &yang.TopologyNode{Id: &name})
	change(&node)
	txn := s.Begin()
	txn.Put(&node)
	return txn.Snapshot()
}

func TestEachNodeHasAPlaceOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }
		scene := Read(fixture.Clos{Pods: draw("pods", 2), Spines: draw("spines", 3), Groups: draw("groups", 2), Rails: draw("rails", 4), Hosts: draw("hosts", 10)}.Snapshot(), "")
		root := parse(t, scene.Draw(Options{Width: rapid.IntRange(MinWidth, 2000).Draw(t, "width")}))
		cards := root.all("card")
		if len(cards) != len(scene.Nodes) {
			t.Fatalf("%d cards for %d nodes", len(cards), len(scene.Nodes))
		}
		for i, a := range cards {
			if a.X < 0 || a.Y < 0 || a.X+a.Width > root.Width || a.Y+a.Height > root.Height {
				t.Fatalf("%+v lies outside the drawing", a)
			}
			for _, b := range cards[:i] {
				if a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height {
					t.Fatalf("%+v and %+v overlap", a, b)
				}
			}
		}
	})
}

func TestTiersLieAboveEachOtherAndEachCableIsDrawn(t *testing.T) {
	scene := Read(fixture.Clos{Pods: 1, Spines: 2, Groups: 2, Rails: 1, Hosts: 3}.Snapshot(), "")
	root := parse(t, scene.Draw(Options{Link: func(*fabric.Node, bool) string { return "?" }}))
	var heights []int
	for _, name := range []string{"core1", "spine1-2", "leaf1-1-1", "gpu00005"} {
		heights = append(heights, root.node(t, name).all("card")[0].Y)
	}
	if !slices.IsSorted(heights) || len(slices.Compact(heights)) != 4 {
		t.Errorf("core, spine, leaf and host lie at %v", heights)
	}
	if got := len(root.all("cable")); got != len(scene.Links) {
		t.Errorf("%d lines for %d cables", got, len(scene.Links))
	}
}

func TestLooks(t *testing.T) {
	free := func(n uint32) func(*yang.TopologyNode) {
		return func(node *yang.TopologyNode) { node.GraphicsRemaining = &n }
	}
	for want, change := range map[string]func(*yang.TopologyNode){
		"free0": free(0), "free2": free(400), "free4": free(800),
		"fault": func(n *yang.TopologyNode) { n.State = yang.ComputeStateFault },
		"none":  func(n *yang.TopologyNode) { n.State = yang.ComputeStateReserved },
		"stale": func(n *yang.TopologyNode) { n.State, n.Stale = yang.ComputeStateFault, new(true) },
		"tag":   func(n *yang.TopologyNode) { n.Simulated = new(true) },
	} {
		root := parse(t, Read(changed(fixture.Topology("gpu1:eth0 leaf1:swp1"), "gpu1", change), "").Draw(Options{}))
		if len(root.node(t, "gpu1").all(want)) == 0 || len(root.node(t, "leaf1").all(want)) > 0 {
			t.Errorf("gpu1 alone should be drawn with %q", want)
		}
	}
}

func TestALargeFabricCollapsesAndHidesNoTrouble(t *testing.T) {
	snapshot := fixture.Clos{Pods: 2, Spines: 2, Groups: 4, Rails: 4, Hosts: 32}.Snapshot()
	snapshot = changed(snapshot, "gpu00040", func(n *yang.TopologyNode) { n.State = yang.ComputeStateFault })
	txn := snapshot.Begin()
	txn.Put(&yang.TopologyFinding{Id: new("f"), Kind: new("fault"), Severity: yang.SeverityCritical, Node: new("gpu00040")})
	txn.Put(&yang.TopologyFinding{
		Id: new("s"), Kind: new("slow-link"), Severity: yang.SeverityWarning, Node: new("gpu00001"), Link: new(text.Digest("gpu00001", "leaf1-1-3")),
	})
	scene := Read(txn.Snapshot(), "")

	root := parse(t, scene.Draw(Options{}))
	tiles := root.all("tile")
	if len(tiles) != 8 || len(root.all("")) > len(scene.Nodes) {
		t.Fatalf("%d tiles and %d elements for %d nodes", len(tiles), len(root.all("")), len(scene.Nodes))
	}
	for i, tile := range tiles {
		cells := 0
		for _, path := range tile.Children {
			cells += strings.Count(path.D, "z")
		}
		if slow, fault := len(tile.all("warning")) > 0, len(tile.all("critical")) > 0; cells != 36 || slow != (i == 0) || fault != (i == 1) {
			t.Errorf("%s: %d cells, warning %v, critical %v", tile.Title, cells, slow, fault)
		}
	}

	opened := parse(t, scene.Draw(Options{Open: scene.Node("gpu00001")}))
	if got := len(opened.all("card")); got != 32+4+2 {
		t.Errorf("the opened group has %d cards", got)
	}
	if host := opened.node(t, "gpu00001"); len(host.all("ring")) != 1 || !strings.Contains(host.Title, "warning: slow-link") {
		t.Errorf("the finding is not shown: %s", host.Title)
	}
}

func TestCablesAndNodesAreDrawnByTheirFindings(t *testing.T) {
	const slow, flapping = "gpu1:eth0 leaf1:swp1", "gpu2:eth0 leaf1:swp2"
	txn := fixture.Topology(slow, flapping, "gpu2:eth1 leaf1:swp3").Begin()
	for _, row := range []yang.Row{
		&yang.TopologyFinding{Id: new("1"), Kind: new("slow-link"), Severity: yang.SeverityWarning, Node: new("gpu1"), Link: new(text.Digest(slow))},
		&yang.TopologyFinding{Id: new("2"), Kind: new("flapping"), Muted: new(true), Node: new("gpu2"), Link: new(text.Digest(flapping))},
		&yang.TopologyFinding{Id: new("3"), Kind: new("lost-switch"), Severity: yang.SeverityCritical, Node: new("leaf2")},
		&yang.TopologyEffect{Id: new("4"), Kind: new("lost-cable"), Severity: yang.SeverityCritical, Node: new("gpu1"), Link: new("gone")},
		&yang.TopologyLostNode{Id: new("leaf2"), Name: new("leaf2")},
		&yang.TopologyLostLink{Id: new("gone"), ANode: new("gpu1"), APort: new("eth1"), BNode: new("leaf2"), BPort: new("swp1")},
	} {
		txn.Put(row)
	}
	root := parse(t, Read(txn.Snapshot(), "").Draw(Options{Link: func(*fabric.Node, bool) string { return "?" }}))

	var cables []string
	for _, cable := range root.all("cable") {
		cables = append(cables, cable.Class+": "+cable.Title)
	}
	if want := []string{
		"cable: gpu2 eth1 – leaf1 swp3",
		"cable muted: gpu2 eth0 – leaf1 swp2 · muted: flapping",
		"cable warning: gpu1 eth0 – leaf1 swp1 · warning: slow-link",
		"cable lost critical: gpu1 eth1 – leaf2 swp1 · critical: lost-cable",
	}; !slices.Equal(cables, want) {
		t.Errorf("got %q, want %q", cables, want)
	}

	// The lost cable is the switch's trouble, and gives the host no badge.
	for name, want := range map[string]string{"gpu1": "badge warning", "gpu2": "badge muted", "leaf2": "badge critical"} {
		if badges := root.node(t, name).all("badge"); len(badges) != 1 || badges[0].Class != want {
			t.Errorf("%s has %+v, want %s", name, badges, want)
		}
	}
	if len(root.node(t, "leaf2").all("gone")) != 1 || len(root.node(t, "leaf1").all("badge")) != 0 {
		t.Error("leaf2 alone should be drawn as lost")
	}
}

func TestCablesBetweenDomainsRunBehindNoNode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }
		snapshot := fixture.Clos{Pods: 1 + draw("pods", 2), Spines: draw("spines", 3), Groups: draw("groups", 2), Rails: draw("rails", 2), Hosts: draw("hosts", 5)}.Snapshot()

		// Each pod is a domain, and the cores above them are another.
		txn := snapshot.Begin()
		for _, n := range fabric.Read(snapshot).Nodes {
			row := *n.TopologyNode
			if pod := podOf(n); pod != nil {
				row.Domain = pod.Name
			}
			txn.Put(&row)
		}
		root := parse(t, Read(txn.Snapshot(), "").Draw(Options{Width: rapid.IntRange(MinWidth, 2000).Draw(t, "width"), Link: func(*fabric.Node, bool) string { return "?" }}))

		if len(root.all("cross")) == 0 {
			t.Fatal("no cable crosses")
		}
		cards := root.all("card")
		for _, cable := range root.all("cross") {
			for _, p := range pointsOn(cable.D) {
				for _, card := range cards {
					if card.X < p.x && p.x < card.X+card.Width && card.Y < p.y && p.y < card.Y+card.Height {
						t.Fatalf("%s (%s) runs behind %+v", cable.Title, cable.D, card)
					}
				}
			}
		}
	})
}

// pointsOn samples a path of straight lines, or of one Bézier curve.
func pointsOn(path string) (points []point) {
	var corners []point
	numbers := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("MLC ", r) })
	for pair := range slices.Chunk(numbers, 2) {
		x, _ := strconv.Atoi(pair[0])
		y, _ := strconv.Atoi(pair[1])
		corners = append(corners, point{x: x, y: y})
	}

	const steps = 40
	for step := range steps {
		between := func(corners []point) (on []point) {
			for i, q := range corners[1:] {
				p := corners[i]
				on = append(on, point{x: p.x + (q.x-p.x)*step/steps, y: p.y + (q.y-p.y)*step/steps})
			}
			return on
		}

		if strings.Contains(path, "C") {
			points = append(points, between(between(between(corners)))...)
		} else {
			points = append(points, between(corners)...)
		}
	}
	return points
}

func TestAHugeFabricHasOneColourATile(t *testing.T) {
	scene := Read(fixture.Clos{Pods: 1, Spines: 1, Groups: 2, Rails: 1, Hosts: 100}.Snapshot(), "")
	for len(scene.Nodes) <= maxCells { // Only their number matters.
		scene.Nodes = append(scene.Nodes, scene.Nodes...)
	}
	tiles := parse(t, scene.Draw(Options{})).all("tile")
	if len(tiles) != 2 {
		t.Fatalf("%d tiles, want 2", len(tiles))
	}
	if fills := tiles[0].all("free1"); len(fills) != 1 || strings.Count(fills[0].D, "z") != 1 {
		t.Errorf("%s is drawn as %+v", tiles[0].Title, tiles[0].Children)
	}
}

func TestNodesWithNoShapeCanAllBeOpened(t *testing.T) {
	var cables []string
	for i := range 2 * maxBlockNodes {
		cables = append(cables, fmt.Sprintf("gpu%d:eth0 hub:p%[1]d", i))
	}
	scene := Read(fixture.Topology(cables...), "")
	if tiles := parse(t, scene.Draw(Options{})).all("tile"); len(tiles) != 3 {
		t.Errorf("%d tiles, want 3", len(tiles))
	}
	parse(t, scene.Draw(Options{Open: scene.Node("gpu300")})).node(t, "gpu300")
}

func TestAnyRowsGiveADocument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		txn := new(mib.Snapshot).Begin()
		for range rapid.IntRange(0, 12).Draw(t, "rows") {
			txn.Put(fixture.Row(t, rapid.SampledFrom(Tables()).Draw(t, "table")))
		}
		scene := Read(txn.Snapshot(), "")
		parse(t, scene.Draw(Options{}))
		for _, n := range scene.Nodes {
			parse(t, scene.Draw(Options{Open: n, Selected: n}))
		}
	})
}

func FuzzNamesStayText(f *testing.F) {
	for _, name := range []string{"<script>alert(1)</script>", `"><a href="x`, "]]>&amp;", "\x00\xff\uffff", "a.b", "%s%!"} {
		f.Add(name)
	}
	draw := func(t *testing.T, name string) (tags []string) {
		s := fixture.Topology("gpu1:eth0 leaf1:swp1")
		for _, id := range []string{"gpu1", "leaf1"} {
			s = changed(s, id, func(n *yang.TopologyNode) { n.Name, n.Domain, n.Reason = &name, &name, &name })
		}
		for _, e := range parse(t, Read(s, "").Draw(Options{Link: func(*fabric.Node, bool) string { return name }})).all("") {
			tags = append(tags, e.XMLName.Local)
		}
		return tags
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got, want := draw(t, name), draw(t, "plain"); !slices.Equal(got, want) {
			t.Errorf("%q changes the elements to %v", name, got)
		}
	})
}

func TestADocumentNeedsNothingElse(t *testing.T) {
	svg := Read(fixture.Topology("gpu1:eth0 leaf1:swp1"), "").Draw(Options{})
	if !bytes.Contains(svg, []byte(Style)) || !bytes.Contains(svg, []byte("all free")) || bytes.Contains(svg, []byte("href")) {
		t.Errorf("want the style and the legend, and no link:\n%s", svg)
	}
}

func TestDevicesAreRoundedDown(t *testing.T) {
	for hundredths, want := range map[uint64]string{0: "0", 99: "0.9", 450: "4.5", 800: "8", 1099: "10", 100_000_000: "1,000,000"} {
		if got := Devices(hundredths); got != want {
			t.Errorf("Devices(%d) = %s, want %s", hundredths, got, want)
		}
	}
}

func BenchmarkReadAndDraw(b *testing.B) {
	for _, pods := range []int{1, 10} {
		for _, rails := range []int{1, 8} {
			b.Run(fmt.Sprintf("hosts=%d/rails=%d", 1024*pods, rails), func(b *testing.B) {
				snapshot := fixture.Clos{Pods: pods, Spines: 8, Groups: 32, Rails: rails, Hosts: 32}.Snapshot()
				for b.Loop() {
					Read(snapshot, "").Draw(Options{})
				}
			})
		}
	}
}
