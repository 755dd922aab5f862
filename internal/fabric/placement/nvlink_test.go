package placement

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func TestNVLinkDomainsLieBelowTheLeaf(t *testing.T) {
	for name, c := range map[string]struct {
		hosts string // Each is its name, whose first letter is its domain unless that is n, and its leaf.
		gpus  int
		want  string
	}{
		"one domain of a leaf's":       {hosts: "a1:l0 b1:l0 b2:l0 n1:l0", gpus: 8, want: "b1 b2"},
		"the fewest domains":           {hosts: "a1:l0 b1:l0 b2:l0 c1:l0 d1:l0 d2:l0", gpus: 16, want: "b1 b2 d1 d2"},
		"the domain that fits closest": {hosts: "a1:l0 a2:l0 a3:l0 b1:l0 b2:l0", gpus: 8, want: "b1 b2"},
		"a domain across two leaves":   {hosts: "a1:l0 a2:l1 n1:l2 n2:l2", gpus: 8, want: "a1 a2"},
		"one leaf before few domains":  {hosts: "a1:l0 b1:l0 c1:l0 d1:l1 d2:l1 e1:l2", gpus: 12, want: "a1 b1 c1"},
	} {
		s := newSite()
		for host := range strings.FieldsSeq(c.hosts) {
			name, leaf, _ := strings.Cut(host, ":")
			if node := s.add(name, leaf, 4); name[0] != 'n' {
				node.NvlinkDomain = new(name[:1])
			}
		}

		placed, err := place(fixture.Snapshot(s.rows...), Request{Amount: Amount{GPUs: c.gpus}})
		var got []string
		for _, share := range placed.Shares {
			got = append(got, share.Node.Label())
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}
