package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
)

// redialPause separates the attempts to reach a server that was lost.
const redialPause = 2 * time.Second

// Watch yields the answer to a question at first, and then whenever it differs, at most
// four times a second. It ends with ctx, or when the loop does.
//
// An error takes the place of the answer while there is none, as when a node has gone or
// the server is away. If the loop goes on, so does Watch: it connects again, and yields
// the next answer even if that is as before. Only an invalid question ends it.
//
// A server sends a large change row by row, so an answer may show one in part until
// the next. A Document is always of one moment.
func Watch[A any](ctx context.Context, c *Client, question api.Question[A]) iter.Seq2[*A, error] {
	return func(yield func(*A, error) bool) {
		w := &watch[A]{client: c, question: question, yield: yield}
		for {
			lost := c.follow(ctx, func(m *mirror) bool { return w.look(ctx, m) })
			if lost == nil || ctx.Err() != nil || !w.tell(nil, lost) || !sleep(ctx, redialPause) {
				return
			}
		}
	}
}

// A watch is the state of one loop over Watch.
type watch[A any] struct {
	client   *Client
	question api.Question[A]
	yield    func(*A, error) bool

	told [sha256.Size]byte // The digest of what was last yielded.
}

// look asks again, and reports whether to go on.
func (w *watch[A]) look(ctx context.Context, m *mirror) bool {
	answered, err := answer.AskNow(ctx, m, w.question)

	// Only a reading is of one moment.
	if _, isDocument := any(answered).(*api.Document); isDocument && err == nil && digest(answered, nil) != w.told {
		answered, err = answer.AskNow(ctx, fetcher{w.client}, w.question)
		if errors.Is(err, api.ErrUnreachable) || errors.Is(err, api.ErrTimeout) || errors.Is(err, api.ErrDenied) {
			m.lose(err)
		}
	}

	if m.isLost() || errors.Is(err, answer.ErrChanging) {
		return true
	}
	// No change can mend a question that was refused before anything was read.
	return w.tell(answered, err) && len(m.streams) > 0
}

// tell yields what is new, and reports whether to go on.
func (w *watch[A]) tell(answered *A, err error) bool {
	now := digest(answered, err)
	if now == w.told {
		return true
	}

	w.told = now
	return w.yield(answered, err)
}

// digest stands for an answer, which the caller is free to change, or for an error.
func digest(answered any, err error) [sha256.Size]byte {
	if err != nil {
		return sha256.Sum256([]byte(err.Error()))
	}

	encoded, _ := json.Marshal(answered) // Every answer has a JSON form.
	return sha256.Sum256(encoded)
}
