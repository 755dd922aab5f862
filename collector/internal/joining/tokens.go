package joining

import (
	"context"
	"errors"
	"maps"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// What one token lets in, on each member.
	joinsPerSecond = 50
	joinsBurst     = 1000

	// keepExpired is how long a token stays listed, and is refused with the date.
	keepExpired = 7 * 24 * time.Hour
)

func expiry(token *yang.TopologyJoinToken) time.Time { return time.Unix(int64(token.GetExpires()), 0) }

func (r *Registrar) allow(tokenID string, now time.Time) bool {
	if r.rates[tokenID] == nil {
		r.rates[tokenID] = rate.NewLimiter(joinsPerSecond, joinsBurst)
	}
	return r.rates[tokenID].AllowN(now, 1)
}

// tidy gives init's token its row, and removes those of old tokens.
func (r *Registrar) tidy(ctx context.Context) error {
	maps.DeleteFunc(r.rates, func(_ string, l *rate.Limiter) bool { return l.Tokens() >= joinsBurst })

	initial, err := joinwire.ReadTokenFile(r.settings.Load().tokenFile)
	plan := func(current *mib.Snapshot) mib.Edit { return tidying(current, initial, time.Now()) }
	if len(plan(r.env.Running.Snapshot()).Ops) == 0 {
		return err
	}
	return errors.Join(err, r.env.Editor.EditBy(ctx, plan))
}

func tidying(current *mib.Snapshot, initial *yang.TopologyJoinToken, now time.Time) (edit mib.Edit) {
	if initial != nil && now.Before(expiry(initial)) && mib.Get(current, initial) == nil {
		edit.Ops = append(edit.Ops, mib.Overwrite.Op(initial))
	}
	for token := range mib.All[*yang.TopologyJoinToken](current) {
		if now.Sub(expiry(token)) > keepExpired {
			edit.Ops = append(edit.Ops, mib.Remove.Op(token))
		}
	}
	return edit
}
