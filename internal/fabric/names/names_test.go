package names

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
)

// indexOf returns an index of IDs, given as "ID=NAME".
func indexOf(nodes ...string) *Index[string] {
	x := new(Index[string])
	for _, node := range nodes {
		id, name, _ := strings.Cut(node, "=")
		x.Put(id, name, id)
	}
	return x
}

func TestMatches(t *testing.T) {
	x := indexOf(
		"02:00:00:00:00:0a=gpu01", "b=gpu02.example.net", "c=Twin", "d=twin",
		"e=spine1.pod-a.example.net", "f=spine1.pod-b.example.net",
		"g=leaf1.2", "h=192.0.2.1", "nameless=", "i=gpu01.example.org",
	)
	for name, want := range map[string]string{
		"gpu01":              "02:00:00:00:00:0a",
		"\tGPU01.\n":         "02:00:00:00:00:0a",
		"gpu01.example.net":  "02:00:00:00:00:0a",
		"0200.0000.000A":     "02:00:00:00:00:0a",
		"gpu01.example.org":  "i",
		"gpu02":              "b",
		"GPU02.Example.NET.": "b",
		"gpu02.example.org":  "",
		"Twin":               "c",
		"TWIN":               "c d",
		"spine1.pod-b":       "f",
		"spine1":             "e f",
		"leaf1":              "",
		"gpu01.5":            "",
		"192":                "",
		"NAMELESS":           "nameless",
		"gpu1":               "",
		"":                   "",
	} {
		if got := strings.Join(x.Matches(name), " "); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestErrorsAreTyped(t *testing.T) {
	x := indexOf("b=twin.east", "a=twin.west")

	_, err := x.Find("nobody")
	if unknown, is := errors.AsType[*UnknownError](err); !is || unknown.Name != "nobody" {
		t.Errorf("got %v", err)
	}

	_, err = x.Find("twin")
	if ambiguous, is := errors.AsType[*AmbiguousError](err); !is || !slices.Equal(ambiguous.IDs, []string{"a", "b"}) {
		t.Errorf("got %v", err)
	}

	_, err = x.FindAll("twin[1-")
	if _, is := errors.AsType[*hostlist.Error](err); !is {
		t.Errorf("got %v", err)
	}
}

func TestFindAll(t *testing.T) {
	x := indexOf("a=gpu01", "b=gpu02.example.net", "c=rack 1, top")
	for list, want := range map[string]string{"GPU[02,01],gpu02,a": "b a", "rack 1, top": "c"} {
		if got, err := x.FindAll(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, %v; want %s", list, got, err, want)
		}
	}

	_, err := x.FindAll("gpu[01-03]")
	if unknown, is := errors.AsType[*UnknownError](err); !is || unknown.Name != "gpu03" {
		t.Errorf("got %v", err)
	}
}

func TestShort(t *testing.T) {
	for name, want := range map[string]string{
		"GPU01.example.net.": "GPU01", "gpu01.3.example.net": "gpu01", "gpu01": "gpu01",
		"leaf1.2": "leaf1.2", "192.0.2.1": "192.0.2.1", "St. Louis": "St. Louis", ".hidden": ".hidden",
	} {
		if got := Short(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

// Whatever came and went, an index finds a node if, and only if, its name is the Same.
func TestIndexAgreesWithSame(t *testing.T) {
	anyName := rapid.StringMatching(`[aAb1](\.[ab1 ]){0,3}\.?`)
	rapid.Check(t, func(t *rapid.T) {
		var x Index[string]
		present := map[string]string{}
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			id := rapid.SampledFrom([]string{"w", "x", "y", "z"}).Draw(t, "id")
			if rapid.Bool().Draw(t, "delete") {
				x.Delete(id)
				delete(present, id)
				continue
			}
			present[id] = anyName.Draw(t, "name")
			x.Put(id, present[id], id)
		}

		asked := anyName.Draw(t, "asked")
		found := x.Matches(asked)
		for _, id := range found {
			if !Same(asked, present[id]) || Stem(asked) != Stem(present[id]) {
				t.Fatalf("%q finds %q", asked, present[id])
			}
		}
		for _, name := range present {
			if Same(asked, name) && len(found) == 0 {
				t.Fatalf("%q does not find %q", asked, name)
			}
		}
	})
}
