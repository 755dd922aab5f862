package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRefusesWhatIsNotPlain(t *testing.T) {
	leaf := func(name string, arc int, kind string) string {
		return fmt.Sprintf(`leaf %s { rv:oid %d; description "d"; type %s }`, name, arc, kind)
	}
	value := leaf("v", 9, "uint32;")
	for want, body := range map[string]string{
		"":                      value,
		"needs rv:oid":          `leaf a { description "d"; type string; }`,
		"is no role":            `rv:served-by "agent switch";` + value,
		"needs rv:served-by":    `rv:served-by "";` + value,
		"two children have":     value + leaf("w", 9, "string;"),
		"use string, binary":    leaf("a", 1, "int64;"),
		"typedef of an enum":    leaf("a", 1, "enumeration { enum x; }"),
		"holds only leaves":     value + `container deeper { rv:oid 2; }`,
		"over 32 characters":    leaf(strings.Repeat("long", 8), 1, "string;"),
		"arcs, over 128":        `key "k";` + leaf("k", 1, "string;") + value,
		"take the lowest arcs":  `key "k";` + leaf("k", 10, "uint32;") + value,
		"needs a readable leaf": `key "k";` + leaf("k", 1, "uint32;"),
	} {
		kind := "container"
		if strings.HasPrefix(body, "key") {
			kind = "list"
		}
		file := filepath.Join(t.TempDir(), "sample.yang")
		module := fmt.Sprintf(`module sample { namespace "urn:sample"; prefix s; import rackvane-types { prefix rv; }
			container root { rv:oid 7; rv:served-by agent; description "d"; %s t { rv:oid 1; description "d"; %s } } }`, kind, body)
		if err := os.WriteFile(file, []byte(module), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := load([]string{"../../yang/modules/rackvane-types.yang", file})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
