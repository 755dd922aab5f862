package gnmi

import (
	"context"
	"errors"
	"net/netip"
	"testing"

	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// oneToken admits those who have the secret "right".
type oneToken struct{ joinwire.Registrar }

func (oneToken) Admit(_ context.Context, p joinwire.Petition) (joinwire.Admission, error) {
	if p.Secret != "right" {
		return joinwire.Admission{}, mib.ErrDenied
	}
	return joinwire.Admission{}, nil
}

func TestWrongTokensSlowOnlyTheirHost(t *testing.T) {
	j := newJoins(Config{Registrar: oneToken{}})
	j.refusals = limiter.NewRate(0, refusedJoinsBurst) // Time gives nothing back.
	require := func(times int, address, secret string, want error) {
		for range times {
			if _, err := j.Admit(t.Context(), joinwire.Petition{Address: netip.MustParseAddrPort(address), Secret: secret}); !errors.Is(err, want) {
				t.Fatalf("%s from %s: got %v, want %v", secret, address, err, want)
			}
		}
	}

	require(2*refusedJoinsBurst, "192.0.2.11:9339", "right", nil)
	require(refusedJoinsBurst, "192.0.2.11:9339", "wrong", mib.ErrDenied)
	require(1, "192.0.2.11:9999", "right", mib.ErrUnavailable)
	require(1, "192.0.2.12:9339", "right", nil)
}
