package infiniband

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rackvane/rackvane/internal/testenv/ibdump"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func small() *ibdump.Subnet { return ibdump.Design{Racks: 2, Hosts: 2, Rails: 2, Spines: 1}.Build() }

// read has a subnet take a dump.
func (n *subnet) read(t testing.TB, dump string) *subnet {
	t.Helper()
	s, err := parse(strings.NewReader(dump))
	if err != nil {
		t.Fatal(err)
	}
	n.take(s, 1)
	return n
}

// cables returns a sorted line for each link, with its nodes by name.
func (n *subnet) cables() (lines []string) {
	name := func(id *string) string { return mib.Get(n.tree, &yang.TopologyNode{Id: id}).GetName() }
	for link := range mib.All[*yang.TopologyLink](n.tree) {
		line := name(link.ANode) + ":" + link.GetAPort() + " " + name(link.BNode) + ":" + link.GetBPort()
		if link.GetStale() {
			line += " stale"
		}
		if link.GetSpeed() != 200_000 {
			line += " slow " + link.GetEvidence()
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func (n *subnet) count(word string) int { return strings.Count(strings.Join(n.cables(), "\n"), word) }

func TestADumpIsTheSameHoweverItWasSaved(t *testing.T) {
	replace := func(pattern, with string) func(string) string {
		return func(dump string) string { return regexp.MustCompile(pattern).ReplaceAllString(dump, with) }
	}
	pasted := func(prompt string) func(string) string {
		return func(dump string) string {
			return "Last login: Mon Jan 5\n" + prompt + " sudo ibnetdiscover\n[sudo] password for ops:\n" + dump + prompt + " ls\nnotes.txt\n" + prompt
		}
	}

	ways := map[string]func(string) string{
		"CRLF":            replace(`\n`, "\r\n"),
		"spaces for tabs": replace(`\t`, "    "),
		"no tabs":         replace(`\t`, ""),
		"indented":        replace(`(?m)^`, "  "),
		"no empty lines":  replace(`\n+`, "\n"),
		"hard spaces":     replace(`[ \t]`, "\u00a0"),
		"full":            replace(`(?m)4xHDR$`, "4xHDR s=4 w=2 v=4"),
		"grouped":         replace(`(?m)^(\[\d+\])\t`, "Chassis 1 (guid 0x10)\n# Line Nodes\n$1[ext 7]\t"),
		"twice":           func(dump string) string { return dump + dump },
		"BOM":             func(dump string) string { return "\ufeff" + dump },
		"UTF-16": func(dump string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dump)
			return wide
		},
		"bash":    pasted("[root@head ~]#"),
		"Debian":  pasted("(base) ops@head:~/work$"),
		"colours": pasted("\x1b]0;head\a\x1b[01;32mops@head\x1b[00m:~$"),
		"zsh":     pasted("ops@head ~ %"),
		"clock":   pasted("[10:32:01 ops@head ~]$"),
	}

	want := newSubnet("ib").read(t, small().Full()).cables()
	if len(want) != 12 || !slices.Contains(want, "leaf1-0:1 gpu001:mlx5_0") {
		t.Fatalf("got %q", want)
	}

	for way, save := range ways {
		for _, dump := range []string{small().Full(), small().Ports()} {
			if n := newSubnet("ib").read(t, save(dump)); !slices.Equal(n.cables(), want) || n.state.GetPartial() {
				t.Errorf("%s: got %q, %s", way, n.cables(), n.state.GetReason())
			}
		}
	}
}

func TestAFaultyDumpDeletesNothingAndSaysWhy(t *testing.T) {
	full, ports := small().Full(), small().Ports()
	pulled := small()
	pulled.Find("leaf1-0").Pull(1)

	for want, dump := range map[string]string{
		`line 10 is unreadable: "[1]`:        strings.Replace(full, `"[3]`, `"[x]`, 1),
		`line 11 is unreadable: "--More--"`:  strings.Replace(full, "[2]\t", "--More--\n[2]\t", 1),
		`line 25 is unreadable: "garbage"`:   ports + "garbage\n",
		`line 24 is unreadable: "CA`:         ports[:len(ports)-20],
		"line 25 gives a port a second":      ports + "SW 0 1 0x10 4x HDR - SW 0 9 0x99 ( 'a' - 'b' )",
		"as in a dump that is cut short":     strings.Split(full, "caguid")[0],
		"it lacks 1 cable: ibwarn: mad_rpc:": "ibwarn: [41] mad_rpc: _do_madrpc failed\n" + pulled.Full(),
		"no answer beyond port 1 of leaf1-0": "# Initiated from node 10 port 10\n" + pulled.Full() +
			"query_smp.c:186; umad (DR path slid 0; dlid 0; 0,1,1 Attr 0x11:0) bad status 110; Connection timed out",
	} {
		n := newSubnet("ib").read(t, full).read(t, dump)
		if !n.state.GetPartial() || !strings.Contains(n.state.GetReason(), want) || len(n.cables()) != 12 {
			t.Errorf("want %q, got %q and %q", want, n.state.GetReason(), n.cables())
		}
		if n.read(t, pulled.Full()); n.state.GetPartial() || len(n.cables()) != 11 || n.count("stale") > 0 {
			t.Errorf("after %q: got %q", want, n.cables())
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestWhatIsNoDumpIsRefused(t *testing.T) {
	for want, dump := range map[string]io.Reader{
		"it is empty":                     strings.NewReader("\n#\n"),
		`line 2 is unreadable: "CA 'mlx5`: strings.NewReader("$ ibstat\nCA 'mlx5_0'\n"),
		"it lists no cable":               strings.NewReader(`Ca 1 "H-10" # "gpu01 mlx5_0"`),
		"line 1 is longer than 64 KiB":    endless("xxxxxxxx"),
	} {
		if _, err := parse(dump); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAnUnchangedDumpWritesNoRow(t *testing.T) {
	for _, dump := range []string{small().Full(), small().Ports(), small().Full()[:900]} {
		n := newSubnet("ib").read(t, small().Full()).read(t, dump)
		before := n.tree
		for table := range (mib.Delta{Before: before, After: n.read(t, dump).tree}).Tables() {
			t.Errorf("%s has changed", table.Name)
		}
	}
}

func TestDescriptions(t *testing.T) {
	for description, want := range map[string]owner{
		"gpu01 mlx5_4":                     {host: "gpu01", adapter: "mlx5_4"},
		"gpu01.example.net HCA-2 # rack 7": {host: "gpu01.example.net", adapter: "HCA-2"},
		"ubuntu ibp24s0":                   {host: "ubuntu", adapter: "ibp24s0"},
		"ib01":                             {host: "ib01"},
		"MT4129 ConnectX7   Mellanox Technologies": {},
		"QLogic HCA":                  {},
		"localhost.localdomain HCA-1": {},
		"(none) HCA-1":                {},
		" HCA-1":                      {},
		"":                            {},
	} {
		if got := ownerIn(description); got != want {
			t.Errorf("%q: got %+v", description, got)
		}
	}

	for description, want := range map[string]string{
		"MF0;leaf#1:MQM9701/U1":         "leaf#1",
		"MF0;core:CS7500/L05/U2":        "core/L05/U2",
		"Voltaire 4036 # edge3":         "edge3",
		"rack 7 # top":                  "rack 7 # top",
		"Quantum Mellanox Technologies": "",
	} {
		if got := switchName(description); got != want {
			t.Errorf("%q: got %q", description, got)
		}
	}
}

func TestClonesStayApartAndABootingHostKeepsItsName(t *testing.T) {
	s := small()
	s.Adapter("golden HCA-1", s.Find("leaf1-0"))
	s.Adapter("golden HCA-1", s.Find("leaf2-0"))
	n := newSubnet("ib").read(t, s.Full())

	s.Find("gpu001 mlx5_0").Description = "MT4123 ConnectX6 Mellanox Technologies"
	if n.read(t, s.Full()); n.count("golden") != 0 || n.count("gpu001") != 2 {
		t.Errorf("got %q", n.cables())
	}

	// Its successor takes the name from it.
	s.Adapter("gpu001 mlx5_0", s.Find("leaf2-0"))
	if n.read(t, s.Full()); n.count("gpu001") != 2 || n.count("leaf1-0:1 :1") != 1 {
		t.Errorf("got %q", n.cables())
	}
}

func TestBothHalvesOfAPortAreSplitAndOneAloneIsNarrow(t *testing.T) {
	s := small()
	s.Find("leaf1-0").SetRate(1, "2xHDR")
	s.Find("leaf1-0").SetRate(2, "2xHDR")
	s.Find("leaf2-0").SetRate(2, "2xHDR")

	n := newSubnet("ib").read(t, s.Full())
	if n.count("slow") != 3 || n.count("split") != 2 {
		t.Errorf("got %q", n.cables())
	}

	s.Find("leaf1-0").Pull(1)
	if n.read(t, s.Full()); n.count("split") != 1 {
		t.Errorf("got %q", n.cables())
	}
}

func FuzzParse(f *testing.F) {
	f.Add(small().Full(), small().Ports())
	f.Add(small().Ports(), "# Initiated from node 10\nibwarn: DR path slid 0; dlid 0; 0,1,300\n"+small().Full()[:700])

	f.Fuzz(func(t *testing.T, first, second string) {
		n := newSubnet("ib")
		for _, dump := range []string{first, second} {
			_, _ = parseCounters(strings.NewReader(dump))
			s, err := parse(strings.NewReader(dump))
			if err != nil {
				continue
			}

			n.take(s, 1)
			if links := n.tree.Len(yang.TableFor[*yang.TopologyLink]()); links != len(s.cables) || len(s.at) != 2*links {
				t.Fatalf("%d links of %d cables in %d ports", links, len(s.cables), len(s.at))
			}
			for node := range mib.All[*yang.TopologyNode](n.tree) {
				if !nameColumn.Fits(node.GetName()) || !nameColumn.Fits(node.GetDescription()) {
					t.Fatalf("%q, %q", node.GetName(), node.GetDescription())
				}
			}
		}
	})
}
