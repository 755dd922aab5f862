package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	lossVersion = 1
	// lossShownFor is how long a loss stays news.
	lossShownFor = 24 * time.Hour
)

// A part is something that etcd holds for a cluster, and can lose.
type part string

const (
	ledgerPart        part = "ledger"
	configurationPart part = "configuration"
)

// losses holds when etcd was last found to have lost changes to each part. They
// are kept in etcd, so that every member tells of what one has found.
type losses map[part]time.Time

type lossRecord struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
}

func (s *Site) lossesKey() string { return s.prefix + "lost/" }

func (s *Site) getLosses() clientv3.Op { return clientv3.OpGet(s.lossesKey(), clientv3.WithPrefix()) }

func (s *Site) decodeLosses(stored []*mvccpb.KeyValue) losses {
	found := losses{}
	for _, kv := range stored {
		var record lossRecord
		if json.Unmarshal(kv.Value, &record) == nil {
			found[part(strings.TrimPrefix(string(kv.Key), s.lossesKey()))] = record.Time
		}
	}
	return found
}

// reportLoss says that etcd lacks changes that this member has seen there.
func (m *Member) reportLoss(ctx context.Context, lost part) error {
	record, err := json.Marshal(lossRecord{Version: lossVersion, Time: time.Now()})
	if err != nil {
		return err
	}
	if _, err := m.etcd.Load().Put(ctx, m.site.lossesKey()+string(lost), string(record)); err != nil {
		return err
	}

	m.env.Log.Error("etcd has come back empty or rolled back, and lost changes", "to", lost)
	return nil
}

// news returns a line about the recent losses, or nil.
func (l losses) news(now time.Time) error {
	var parts []string
	var latest time.Time
	for _, p := range []part{ledgerPart, configurationPart} {
		if found := l[p]; now.Sub(found) < lossShownFor {
			parts = append(parts, "the "+string(p))
			if found.After(latest) {
				latest = found
			}
		}
	}
	if parts == nil {
		return nil
	}

	return fmt.Errorf("etcd was found empty or rolled back at %s: it had lost changes to %s, and the members put back what they still knew; "+
		"check the pool's requests, drains and quotas, and the added targets", latest.UTC().Format(time.RFC3339), strings.Join(parts, " and "))
}
