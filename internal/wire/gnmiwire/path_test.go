package gnmiwire

import (
	"fmt"
	"strings"
	"testing"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"google.golang.org/protobuf/proto"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func pathOf(t testing.TB, spelled string) *gpb.Path {
	t.Helper()
	origin, rest, hasOrigin := strings.Cut(spelled, ":/")
	if !hasOrigin {
		origin, rest = "", spelled
	}
	path, err := ygot.StringToStructuredPath(rest)
	if err != nil {
		t.Fatal(err)
	}
	path.Origin = origin
	return path
}

func TestResolve(t *testing.T) {
	const name = `/compute/local{no keys} name`
	for spelled, want := range map[string]string{
		"/compute/local/name":                   name,
		"openconfig:/compute/local/name":        name,
		"rackvane-compute:/compute/local/name":  name,
		"/rackvane-compute:compute/local/name":  name,
		"/*/local/name":                         name,
		"/.../local/.../name/...":               name,
		"/compute/remote/ttl":                   `/compute/remote{no keys} ttl`,
		"/compute/remote[index=*]/ttl":          `/compute/remote{no keys} ttl`,
		"/compute/remote[index=7]/ttl":          `/compute/remote{index="7"} ttl`,
		"/.../ttl":                              `/compute/remote{no keys} ttl`,
		"/compute/*[local-port-index=2]/index":  `/compute/remote{local-port-index="2"} index`,
		"/compute/device[name=a/b]":             `/compute/device{name="a/b"} all`,
		"/compute/device[name=a/b]/*":           `/compute/device{name="a/b"} all`,
		"/compute/local/name/deeper":            "",
		"/compute/nothing":                      "",
		"/compute[k=v]/local":                   "",
		"/rackvane-topology:compute/local/name": "",
		"rackvane-topology:/compute/local/name": "",
		"cli:/compute":                          "",
		"/compute/remote[index=x]":              "/compute/remote/index must be an unsigned whole number",
		"/compute/remote[id=1]":                 `/compute/remote has no key "id"; its keys are local-port-index, index`,
		"/compute/local[id=1]":                  `/compute/local has no key "id"; it is not a list`,
	} {
		patterns, err := Resolve(pathOf(t, spelled))
		var got string
		if err != nil {
			got = err.Error()
		}
		for _, p := range patterns {
			if p.Table.Module.Root != "compute" {
				continue // Wildcards may match in modules yet to come.
			}
			keys, columns := fixture.Describe(p.Like), p.Columns[0].Name
			if keys == "" {
				keys = "no keys"
			}
			if len(p.Columns) == len(p.Table.Columns) {
				columns = "all"
			}
			got += fmt.Sprintf("%s{%s} %s", p.Table.Path(), keys, columns)
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", spelled, got, want)
		}
	}
}

func TestJoinRefusesWhatItWouldMisread(t *testing.T) {
	for want, paths := range map[string][2]*gpb.Path{
		"different origins": {{Origin: "a"}, {Origin: "b"}},
		"the limit is 16":   {pathOf(t, strings.Repeat("/a", 8)), pathOf(t, strings.Repeat("/a", 9))},
		"use elem":          {nil, {Element: []string{"compute"}}},
	} {
		if _, err := Join(paths[0], paths[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func marshal(t testing.TB, message proto.Message) []byte {
	t.Helper()
	wire, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"/", "/compute/remote[index=1][local-port-index=*]/state", strings.Repeat("/...", 15) + "/x", "a:/*/*[name=x]"} {
		f.Add(marshal(f, pathOf(f, seed)))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		path := new(gpb.Path)
		if proto.Unmarshal(wire, path) != nil {
			return
		}
		path, err := Join(nil, path)
		if err != nil {
			return
		}
		patterns, _ := Resolve(path)
		for _, p := range patterns {
			if len(p.Columns) == 0 || !p.Matches(p.Like) {
				t.Errorf("%s selects nothing in %s", Describe(path), p.Table.Path())
			}
		}
	})
}
