package main

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/client/api"
)

func TestShowListsOnceWhatANodeBorrowsFromItself(t *testing.T) {
	own := []api.Entity{{GUID: "first"}, {GUID: "second"}}
	shown := &api.ShowAnswer{Borrowed: own, Lent: append([]api.Entity{{GUID: "third"}}, own...)}
	table := string(tableOf(tabled(shown, tabulateNode)))
	for _, e := range shown.Lent {
		if strings.Count(table, e.GUID) != 1 {
			t.Fatalf("%s is not once in\n%s", e.GUID, table)
		}
	}
}
