package ledger

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// By default etcd takes 128 operations and 1.5 MiB in one transaction.
const (
	maxTxnOps   = 120
	maxTxnBytes = 1 << 20
	etcdTimeout = 10 * time.Second
)

// Etcd is a Ledger under one prefix of etcd: a header, and a key for each record.
// A batch that is too large for a transaction is committed as one compressed
// journal entry, which the next commit first spreads over the records' keys.
type Etcd struct {
	KV     clientv3.KV
	Prefix string
	// Guards are conditions on every write. One that fails gives ErrDeposed.
	Guards []clientv3.Cmp
	// Floor, if set, gets etcd's revision of the latest commit that was read or
	// made. A commit to a ledger that was rolled back below it gives ErrDeposed.
	Floor *atomic.Int64
	// Note, if set, is stored with each write, for LoadNoted.
	Note []byte
}

type etcdHeader struct {
	Version int    `json:"version"`
	Epoch   uint64 `json:"epoch"`
}

// A journal is a batch that is committed, and may not be in the records' keys yet.
type journal struct {
	Puts    map[string][]byte
	Deletes []string
}

// HeaderKey returns the key that every commit writes.
func (e Etcd) HeaderKey() string           { return e.Prefix + "header" }
func (e Etcd) journalKey() string          { return e.Prefix + "journal" }
func (e Etcd) noteKey() string             { return e.Prefix + "note" }
func (e Etcd) recordKey(key string) string { return e.Prefix + "records/" + key }

func headerAt(epoch uint64) string {
	encoded, _ := json.Marshal(etcdHeader{Version: FormatVersion, Epoch: epoch}) // Numbers always encode.
	return string(encoded)
}

// earlierFormat reports whether an earlier release has left a header at an epoch.
func earlierFormat(header []byte, epoch uint64) bool {
	var h etcdHeader
	return json.Unmarshal(header, &h) == nil && h.Version < FormatVersion && h.Epoch == epoch
}

// seal returns the writes that end a commit.
func (e Etcd) seal(epoch uint64) []clientv3.Op {
	writes := []clientv3.Op{clientv3.OpPut(e.HeaderKey(), headerAt(epoch))}
	if e.Note != nil {
		writes = append(writes, clientv3.OpPut(e.noteKey(), string(e.Note)))
	}
	return writes
}

func (e Etcd) raiseFloor(revision int64) {
	if e.Floor != nil {
		e.Floor.Store(max(e.Floor.Load(), revision))
	}
}

// Load implements Ledger.
func (e Etcd) Load(ctx context.Context) (Contents, error) {
	contents, _, err := e.LoadNoted(ctx)
	return contents, err
}

// LoadNoted is Load, with the last note that was stored.
func (e Etcd) LoadNoted(ctx context.Context) (_ Contents, note []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	stored, err := e.KV.Get(ctx, e.Prefix, clientv3.WithPrefix())
	if err != nil {
		return Contents{}, nil, e.failed("read", err)
	}

	var h etcdHeader
	var badHeader, badJournal error
	var journaled map[string][]byte
	records := map[string][]byte{}
	for _, kv := range stored.Kvs {
		switch key, isRecord := strings.CutPrefix(string(kv.Key), e.recordKey("")); {
		case isRecord:
			records[key] = kv.Value
		case key == e.HeaderKey():
			badHeader = json.Unmarshal(kv.Value, &h)
			e.raiseFloor(kv.ModRevision)
		case key == e.journalKey():
			journaled, badJournal = decodeJournal(kv.Value)
		case key == e.noteKey():
			note = kv.Value
		}
	}

	switch {
	case h.Version > FormatVersion:
		return Contents{}, nil, fmt.Errorf("%s in etcd has format version %d, and this release reads %d; run the release that wrote it", e.Prefix, h.Version, FormatVersion)
	case badHeader != nil || (h.Version < 1 && len(stored.Kvs) > 0):
		return Contents{}, nil, e.damaged("it has no valid header, as after an interrupted move or restore")
	case badJournal != nil:
		return Contents{}, nil, e.damaged("its journal is unreadable")
	}
	maps.Copy(records, journaled)
	maps.DeleteFunc(records, func(_ string, value []byte) bool { return value == nil })
	return Contents{Epoch: h.Epoch, Records: records}, note, nil
}

// Check implements Ledger. etcd judges a transaction by both of its branches, so
// it refuses this one, which writes nothing, whenever it would refuse a commit.
// An etcd that does not answer has not refused.
func (e Etcd) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	_, err := e.KV.Txn(ctx).Else(clientv3.OpPut(e.HeaderKey(), "")).Commit()
	for _, refusal := range []error{rpctypes.ErrNoSpace, rpctypes.ErrCorrupt, rpctypes.ErrPermissionDenied} {
		if errors.Is(err, refusal) {
			return e.failed("write", err)
		}
	}
	return nil
}

// Commit implements Ledger.
func (e Etcd) Commit(ctx context.Context, batch Batch) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	writes := e.seal(batch.To)
	if chunks := e.chunks(batch.Records); len(chunks) == 1 {
		writes = append(writes, chunks[0]...)
	} else if len(chunks) > 1 {
		entry, err := encodeJournal(batch.Records)
		if err != nil {
			return err
		}
		writes = append(writes, clientv3.OpPut(e.journalKey(), entry))
	}
	atEpoch := clientv3.Compare(clientv3.Value(e.HeaderKey()), "=", headerAt(batch.From))
	if batch.From == 0 {
		atEpoch = absent(e.HeaderKey())
	}
	conditions := append([]clientv3.Cmp{atEpoch, absent(e.journalKey())}, e.Guards...)
	if e.Floor != nil {
		conditions = append(conditions, clientv3.Compare(clientv3.ModRevision(e.HeaderKey()), ">", e.Floor.Load()-1))
	}

	for upgrading := false; ; {
		outcome, err := e.KV.Txn(ctx).If(conditions...).Then(writes...).Else(clientv3.OpGet(e.journalKey()), clientv3.OpGet(e.HeaderKey())).Commit()
		if err != nil {
			return e.failed("write", err)
		} else if outcome.Succeeded {
			e.raiseFloor(outcome.Header.Revision)
			return nil
		}

		if found := outcome.Responses[1].GetResponseRange().GetKvs(); len(found) > 0 && !upgrading && earlierFormat(found[0].Value, batch.From) {
			conditions[0], upgrading = clientv3.Compare(clientv3.Value(e.HeaderKey()), "=", string(found[0].Value)), true
			continue
		}

		pending := outcome.Responses[0].GetResponseRange().GetKvs()
		if len(pending) == 0 {
			return ErrDeposed
		}
		if err := e.spread(ctx, pending[0].Value, pending[0].ModRevision); err != nil {
			return err
		}
	}
}

// spread moves a journal entry into the records' keys. That changes nothing that
// Load gives, so anyone may do it, at any time, and be interrupted.
func (e Etcd) spread(ctx context.Context, entry []byte, revision int64) error {
	records, err := decodeJournal(entry)
	if err != nil {
		return e.damaged("its journal is unreadable")
	}
	unchanged := clientv3.Compare(clientv3.ModRevision(e.journalKey()), "=", revision)
	for _, writes := range append(e.chunks(records), []clientv3.Op{clientv3.OpDelete(e.journalKey())}) {
		if _, err := e.KV.Txn(ctx).If(unchanged).Then(writes...).Commit(); err != nil {
			return e.failed("write", err)
		}
	}
	return nil
}

// Replace makes contents the whole ledger. Until it has finished, Load fails.
func (e Etcd) Replace(ctx context.Context, contents Contents) error {
	steps := [][]clientv3.Op{{
		clientv3.OpPut(e.HeaderKey(), "{}"), clientv3.OpDelete(e.journalKey()), clientv3.OpDelete(e.recordKey(""), clientv3.WithPrefix()),
	}}

	steps = append(steps, e.chunks(contents.Records)...)
	for _, writes := range append(steps, e.seal(max(contents.Epoch, 1))) {
		bounded, cancel := context.WithTimeout(ctx, etcdTimeout)
		outcome, err := e.KV.Txn(bounded).If(e.Guards...).Then(writes...).Commit()
		cancel()
		if err != nil {
			return e.failed("write", err)
		} else if !outcome.Succeeded {
			return ErrDeposed
		}
	}
	return nil
}

// chunks returns the writes of some records, in groups that each fit a transaction.
func (e Etcd) chunks(records map[string][]byte) (chunks [][]clientv3.Op) {
	var size int
	for _, name := range slices.Sorted(maps.Keys(records)) {
		key, value := e.recordKey(name), records[name]
		size += len(key) + len(value)
		if len(chunks) == 0 || len(chunks[len(chunks)-1]) == maxTxnOps || size > maxTxnBytes {
			chunks = append(chunks, nil)
			size = len(key) + len(value)
		}
		write := clientv3.OpDelete(key)
		if value != nil {
			write = clientv3.OpPut(key, string(value))
		}
		chunks[len(chunks)-1] = append(chunks[len(chunks)-1], write)
	}
	return chunks
}

func absent(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }

func encodeJournal(records map[string][]byte) (string, error) {
	j := journal{Puts: map[string][]byte{}}
	for key, value := range records {
		if value == nil {
			j.Deletes = append(j.Deletes, key)
		} else {
			j.Puts[key] = value
		}
	}
	var entry strings.Builder
	compressor := gzip.NewWriter(&entry)
	err := errors.Join(gob.NewEncoder(compressor).Encode(j), compressor.Close())
	return entry.String(), err
}

func decodeJournal(entry []byte) (map[string][]byte, error) {
	content, err := gzip.NewReader(bytes.NewReader(entry))
	if err != nil {
		return nil, err
	}
	j := journal{Puts: map[string][]byte{}}
	if err := gob.NewDecoder(content).Decode(&j); err != nil {
		return nil, err
	}
	for _, key := range j.Deletes {
		j.Puts[key] = nil
	}
	return j.Puts, nil
}

// ErrDamaged marks what etcd holds as unusable, as opposed to out of reach.
var ErrDamaged = errors.New("is damaged")

func (e Etcd) damaged(cause string) error {
	return fmt.Errorf("%s in etcd %w (%s); repeat the move, or restore it from a backup", e.Prefix, ErrDamaged, cause)
}

// SpaceRemedy says what to do about an etcd that has passed its quota.
const SpaceRemedy = "compact and defragment etcd, or raise its quota, and then run 'etcdctl alarm disarm'"

func (e Etcd) failed(verb string, err error) error {
	remedy := "check that etcd has a quorum and no alarm, and gives this user access"
	if errors.Is(err, rpctypes.ErrNoSpace) {
		remedy = SpaceRemedy
	}
	return fmt.Errorf("cannot %s %s in etcd: %w; %s", verb, e.Prefix, err, remedy)
}
