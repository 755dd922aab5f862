package datatree

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

var (
	base     = &yang.Module{Name: "base", Namespace: "urn:base"}
	addition = &yang.Module{Name: "addition", Namespace: "urn:addition"}
)

func ports(names ...string) Node {
	return ListOf("port", slices.Values(names), func(members []Node, name string) []Node {
		return append(members, Key("name", name))
	})
}

func written(t interface{ Fatal(...any) }, write func(io.Writer, Node) error, n Node) string {
	var out strings.Builder
	if err := write(&out, n); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAModuleIsNamedOnlyWhereItChanges(t *testing.T) {
	root := Group("top",
		Node{Name: "count", Kind: Literal, Value: "7", Attributes: []Attribute{{Name: "note", Value: `a"b`}}},
		ports("eth0", "eth1"),
		Group("extra", Leaf("inner", "")).In(addition),
	).In(base)

	for name, tt := range map[string]struct {
		write func(io.Writer, Node) error
		want  string
	}{
		"XML": {
			write: WriteXML,
			want: `<top xmlns="urn:base"><count note="a&#34;b">7</count><port><name>eth0</name></port><port><name>eth1</name></port>` +
				`<extra xmlns="urn:addition"><inner/></extra></top>`,
		},
		"JSON": {
			write: WriteJSON,
			want:  `{"base:top":{"count":7,"port":[{"name":"eth0"},{"name":"eth1"}],"addition:extra":{"inner":""}}}`,
		},
		"JSON value": {
			write: WriteJSONValue,
			want:  `{"base:count":7,"base:port":[{"name":"eth0"},{"name":"eth1"}],"addition:extra":{"inner":""}}`,
		},
	} {
		if got := written(t, tt.write, root); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tt.want)
		}
	}
}

func TestAnEmptyListDoesNotExist(t *testing.T) {
	root := Group("top", ports(), Leaf("name", "x"), ports()).In(base)
	if got, want := written(t, WriteJSON, root), `{"base:top":{"name":"x"}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := written(t, WriteXML, root), `<top xmlns="urn:base"><name>x</name></top>`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a<>&\"'\\]\n\r\té世😀"))).Draw(t, "text")
		leaf := Leaf("name", text).In(base)

		var fromJSON map[string]string
		if err := json.Unmarshal([]byte(written(t, WriteJSON, leaf)), &fromJSON); err != nil || fromJSON["base:name"] != text {
			t.Fatalf("JSON gives %q, %v", fromJSON, err)
		}

		var fromXML string
		document := written(t, WriteXML, leaf)
		if err := xml.Unmarshal([]byte(document), &fromXML); err != nil || fromXML != text {
			t.Fatalf("XML gives %q, %v", fromXML, err)
		}
		if utf8.RuneCountInString(document) != len(document) {
			t.Fatalf("%s is not ASCII", document)
		}
	})
}

func TestXMLReplacesWhatItCannotCarry(t *testing.T) {
	got := written(t, WriteXML, Leaf("name", "a\x00\xff").In(base))
	if want := `<name xmlns="urn:base">a&#xFFFD;&#xFFFD;</name>`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A closingWriter fails after its first few writes.
type closingWriter struct{ left, largest int }

func (w *closingWriter) Write(piece []byte) (int, error) {
	if w.left == 0 {
		return 0, io.ErrClosedPipe
	}
	w.left--
	w.largest = max(w.largest, len(piece))
	return len(piece), nil
}

func TestALongListIsWrittenInPiecesUntilTheReaderLeaves(t *testing.T) {
	const entries = 1_000_000
	for name, write := range map[string]func(io.Writer, Node) error{"XML": WriteXML, "JSON": WriteJSON} {
		made := 0
		list := ListOf("port", slices.Values(make([]struct{}, entries)), func(members []Node, _ struct{}) []Node {
			made++
			return append(members, Key("name", "eth0"))
		})

		to := &closingWriter{left: 3}
		if err := write(to, Group("top", list).In(base)); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", name, err)
		}
		if to.largest > 2*pieceBytes || made > entries/50 {
			t.Errorf("%s: a piece had %d bytes, and %d entries were made for three pieces", name, to.largest, made)
		}
	}
}

func TestInstances(t *testing.T) {
	var names []string
	for entry := range ports("eth0", "eth1").In(addition).Instances() {
		if entry.Kind != Container || entry.Name != "port" || entry.Module != addition {
			t.Errorf("an entry is %+v", entry)
		}
		names = append(names, entry.Members[0].Value)
	}
	if !slices.Equal(names, []string{"eth0", "eth1"}) {
		t.Errorf("got %q", names)
	}

	if own := slices.Collect(Leaf("name", "x").Instances()); len(own) != 1 || own[0].Value != "x" {
		t.Errorf("a leaf's instances are %+v", own)
	}
}

// RFC 7951 quotes 64-bit numbers, and neither booleans nor those of 32 bits.
func TestRootsHaveTheRowsAndLeavesThatExist(t *testing.T) {
	snapshot := fixture.Snapshot(
		&yang.ComputeLocal{Offer: new(true), CapacityChanges: new(uint64(3))},
		&yang.ComputePort{Index: new(uint32(10))},
		&yang.ComputePort{Index: new(uint32(2)), Name: new("eth0")},
		&yang.PoolLocal{Name: new("east")},
	)
	documents := func(keep func(*yang.Table) bool) (all []string) {
		for _, root := range Roots(snapshot, keep) {
			all = append(all, written(t, WriteJSON, root))
		}
		return all
	}

	want := []string{
		`{"rackvane-compute:compute":{"local":{"offer":true,"capacity-changes":"3"},"port":[{"index":2,"name":"eth0"},{"index":10}]}}`,
		`{"rackvane-pool:pool":{"local":{"name":"east"}}}`,
	}
	if got := documents(nil); !slices.Equal(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}

	onlyPool := func(table *yang.Table) bool { return table == yang.TableFor[*yang.PoolLocal]() }
	if got := documents(onlyPool); !slices.Equal(got, want[1:]) {
		t.Errorf("got %s\nwant %s", got, want[1:])
	}
}
