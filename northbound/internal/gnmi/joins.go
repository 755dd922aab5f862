package gnmi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// joins stands before a registrar, and slows down the guessing of tokens. Its
// connections stay anonymous, and end with the time for a handshake.
type joins struct {
	joinwire.Registrar
	refusals *limiter.Rate
	log      *slog.Logger
	warning  rate.Sometimes
}

func newJoins(cfg Config) *joins {
	return &joins{
		Registrar: cfg.Registrar,
		refusals:  limiter.NewRate(refusedJoinsPerSecond, refusedJoinsBurst),
		log:       cfg.Log,
		warning:   rate.Sometimes{Interval: 10 * time.Second},
	}
}

func (j *joins) serve(secured net.Conn, over connection) {
	defer secured.Close()
	ctx, cancel := context.WithTimeout(over.socket.Context(), handshakeTimeout)
	defer cancel()

	if err := joinwire.Serve(ctx, secured, over.State, j); err != nil {
		j.warning.Do(func() { j.log.Warn("refused to let a node join or renew", "from", secured.RemoteAddr(), "reason", err) })
	}
}

// Admit implements joinwire.Registrar. The petition's address is where it came from.
func (j *joins) Admit(ctx context.Context, petition joinwire.Petition) (joinwire.Admission, error) {
	from := petition.Address.String()
	if j.refusals.Spent(from, "") {
		return joinwire.Admission{}, mib.Refuse(mib.ErrUnavailable, "too many wrong tokens from this address; wait a few seconds")
	}

	admission, err := j.Registrar.Admit(ctx, petition)
	if errors.Is(err, mib.ErrDenied) {
		j.refusals.Allow(from, "")
	}
	return admission, err
}
