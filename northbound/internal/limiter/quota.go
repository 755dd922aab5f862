package limiter

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/rackvane/rackvane/internal/process/auth"
)

// ReaderShares is how many users' shares all readers may hold together. Admins
// are outside that sum, so no number of readers keeps one out.
const ReaderShares = 4

// A Quota gives each user a share of something, which no other can take.
type Quota struct {
	share   int64
	readers *semaphore.Weighted

	mu    sync.Mutex
	users map[string]*semaphore.Weighted
}

// NewQuota returns a quota of so many places for each user.
func NewQuota(share int64) *Quota {
	return &Quota{
		share:   share,
		readers: semaphore.NewWeighted(ReaderShares * share),
		users:   map[string]*semaphore.Weighted{},
	}
}

// Take takes a place if one is free. release may be called more than once.
func (q *Quota) Take(user auth.Identity) (release func(), ok bool) {
	return q.take(user, func(places *semaphore.Weighted) bool { return places.TryAcquire(1) })
}

// Await is Take, but waits in line until ctx ends.
func (q *Quota) Await(ctx context.Context, user auth.Identity) (release func(), ok bool) {
	return q.take(user, func(places *semaphore.Weighted) bool { return places.Acquire(ctx, 1) == nil })
}

func (q *Quota) take(user auth.Identity, acquire func(*semaphore.Weighted) bool) (release func(), ok bool) {
	own := q.shareOf(user.Name)
	if !acquire(own) {
		return nil, false
	}
	if !user.Admin && !acquire(q.readers) {
		own.Release(1)
		return nil, false
	}

	return sync.OnceFunc(func() {
		if !user.Admin {
			q.readers.Release(1)
		}
		own.Release(1)
	}), true
}

func (q *Quota) shareOf(name string) *semaphore.Weighted {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.users[name] == nil {
		q.users[name] = semaphore.NewWeighted(q.share)
	}
	return q.users[name]
}
