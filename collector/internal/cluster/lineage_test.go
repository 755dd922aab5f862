package cluster

import "testing"

func TestALineageKnowsItsAncestors(t *testing.T) {
	root := lineage{}.edited()
	left, right := root.edited(), root.edited().edited()
	joined := left.joined(right)
	unnamed := lineage{Version: left.Version + 1, Edits: left.Edits}
	distant := left
	for range lineageLength {
		distant = distant.edited()
	}

	for name, c := range map[string]struct {
		later, earlier lineage
		want           bool
	}{
		"itself":                   {later: left, earlier: left, want: true},
		"nothing":                  {later: left, earlier: lineage{}, want: true},
		"its parent":               {later: left, earlier: root, want: true},
		"its child":                {later: root, earlier: left},
		"a shorter branch":         {later: right, earlier: left},
		"one side of a join":       {later: joined, earlier: left, want: true},
		"the other side":           {later: joined, earlier: right, want: true},
		"before an unnamed edit":   {later: unnamed, earlier: left, want: true},
		"after an unnamed edit":    {later: left, earlier: unnamed},
		"beyond what it remembers": {later: distant, earlier: left, want: true},
	} {
		if got := c.later.includes(c.earlier) || c.later.outruns(c.earlier); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if len(distant.Edits) != lineageLength {
		t.Errorf("it remembers %d edits", len(distant.Edits))
	}
}
