package joining

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func tokenRow(secret string, expires time.Time) *yang.TopologyJoinToken {
	row := joinwire.Sought(secret)
	row.Expires = new(uint32(expires.Unix()))
	return row
}

func TestEachTokenHasARate(t *testing.T) {
	now := time.Now()
	r := &Registrar{rates: map[string]*rate.Limiter{}}
	known := &yang.TopologyJoinedNode{Id: new("0"), Name: new("gpu0"), Address: new("192.0.2.1:1"), Token: joinwire.Sought("busy").Id}
	config := fixture.Snapshot(tokenRow("busy", now.Add(time.Hour)), tokenRow("other", now.Add(time.Hour)), known)

	judge := func(secret string, node int, at time.Time) error {
		p := &petition{keyID: fmt.Sprint(node)}
		p.Name, p.Secret, p.Address = fmt.Sprint("gpu", node), secret, netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(1+node))
		_, _, err := hearing{config: config.Begin(), now: at, allow: r.allow}.judge(p)
		return err
	}
	requireRoom := func(nodes int, at time.Time) {
		for node := 1; node <= nodes; node++ {
			if err := judge("busy", node, at); err != nil {
				t.Fatalf("node %d: %v", node, err)
			}
		}
		if err := judge("busy", nodes+1, at); !errors.Is(err, mib.ErrExhausted) {
			t.Errorf("after %d nodes: %v", nodes, err)
		}
	}

	requireRoom(joinsBurst, now)
	if err := errors.Join(judge("other", 1, now), judge("", 0, now)); err != nil {
		t.Errorf("another token, or a renewal: %v", err)
	}
	requireRoom(joinsPerSecond, now.Add(time.Second))
}

func TestTidyingRevivesNoToken(t *testing.T) {
	now := time.Now()
	initial := tokenRow("initial", now.Add(time.Hour))
	revoked := tokenRow("initial", now.Add(time.Hour))
	revoked.Revoked = new(true)
	config := fixture.Snapshot(revoked)

	for _, c := range []struct {
		after time.Duration
		rows  int
	}{{0, 1}, {keepExpired, 1}, {keepExpired + 2*time.Hour, 0}, {keepExpired + 3*time.Hour, 0}} {
		var err error
		if config, err = tidying(config, initial, now.Add(c.after)).Apply(config); err != nil {
			t.Fatal(err)
		}
		if row := mib.Get(config, initial); config.Len(yang.TableOf(initial)) != c.rows || (row != nil && !row.GetRevoked()) {
			t.Errorf("after %v there is %v", c.after, row)
		}
	}
}
