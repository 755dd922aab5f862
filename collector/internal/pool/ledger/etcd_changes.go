package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrLostTrack means that only Load can tell what the ledger holds now, as after a
// compaction or a loss in etcd.
var ErrLostTrack = errors.New("etcd no longer has the ledger's history")

// LoadChanges returns the records that have changed since Floor, with nil for those that
// were deleted. It is for a ledger whose every commit raises the epoch by one, and that
// was at this epoch then.
func (e Etcd) LoadChanges(ctx context.Context, watcher clientv3.Watcher, epoch uint64) (Contents, error) {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	answer, err := e.KV.Get(ctx, e.HeaderKey())
	if err != nil {
		return Contents{}, e.failed("read", err)
	}

	var latest int64
	for _, header := range answer.Kvs {
		latest = header.ModRevision
	}

	changes := Contents{Epoch: epoch, Records: map[string][]byte{}}
	switch floor := e.Floor.Load(); {
	case latest == floor:
		return changes, nil
	case latest < floor || floor == 0:
		return Contents{}, ErrLostTrack
	}

	// A response has only whole commits.
	for response := range watcher.Watch(ctx, e.Prefix, clientv3.WithPrefix(), clientv3.WithRev(e.Floor.Load()+1)) {
		if response.Err() != nil || !e.follow(&changes, response.Events) {
			return Contents{}, ErrLostTrack
		}
		if n := len(response.Events); n > 0 && response.Events[n-1].Kv.ModRevision >= latest {
			e.raiseFloor(response.Events[n-1].Kv.ModRevision)
			return changes, nil
		}
	}
	return Contents{}, ErrLostTrack
}

// follow adds events to the changes, and reports whether they are those of plain commits in a row.
func (e Etcd) follow(changes *Contents, events []*clientv3.Event) bool {
	for _, event := range events {
		key, isRecord := strings.CutPrefix(string(event.Kv.Key), e.recordKey(""))
		if isRecord && event.Type == clientv3.EventTypeDelete {
			changes.Records[key] = nil
			continue
		} else if isRecord {
			changes.Records[key] = event.Kv.Value
			continue
		}

		var h etcdHeader
		if key != e.HeaderKey() || json.Unmarshal(event.Kv.Value, &h) != nil || h.Epoch != changes.Epoch+1 {
			return false
		}
		changes.Epoch = h.Epoch
	}
	return true
}
