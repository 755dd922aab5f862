package yang_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/openconfig/ygot/ygot"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/yang/internal/model"
)

// ygot must read our RFC 7951 JSON, and write the same from what it read.
func TestYgotAgreesWithOurJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ours := gnmiwire.IETFJSON.AppendTree(nil, fixture.Change(t, nil), nil)
		root := new(model.Root)
		if err := model.Unmarshal(ours, root); err != nil {
			t.Fatalf("ygot refuses %s: %v", ours, err)
		}
		theirs, err := ygot.Marshal7951(root, &ygot.RFC7951JSONConfig{AppendModuleName: true})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(rowsInJSON(t, theirs), rowsInJSON(t, ours)); diff != "" {
			t.Fatalf("-ygot +ours:\n%s", diff)
		}
	})
}

// rowsInJSON returns the set of rows, since the order of a list is free.
func rowsInJSON(t *rapid.T, text []byte) map[string]bool {
	var tree map[string]map[string]any
	if err := json.Unmarshal(text, &tree); err != nil {
		t.Fatal(err)
	}
	set := map[string]bool{}
	for root, tables := range tree {
		for name, table := range tables {
			rows, isList := table.([]any)
			if !isList {
				rows = []any{table}
			}
			for _, row := range rows {
				canonical, _ := json.Marshal([]any{root, name, isList, row})
				set[string(canonical)] = true
			}
		}
	}
	return set
}
