package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	formatVersion = 1
	versionKey    = "version"
	// unfinishedKey is there between the commits of a write that takes several.
	unfinishedKey = "unfinished"
)

// storedTables are in the order of their writing, so that one that is cut short leaves
// no cable without its nodes, and no half of a fabric that is said to be surveyed.
var storedTables = []*yang.Table{
	yang.TableFor[*yang.TopologyBuiltNode](), yang.TableFor[*yang.TopologyLostNode](), yang.TableFor[*yang.TopologyBuiltDevice](),
	yang.TableFor[*yang.TopologyBuiltLink](), yang.TableFor[*yang.TopologyLostLink](),
	yang.TableFor[*yang.TopologyBuiltTarget](), yang.TableFor[*yang.TopologyMemory](),
}

// A shelf is a place that stores rows: each is a record, under its table's name and its
// key. Every commit raises the edition, and fails if another has done so.
type shelf struct {
	name      string
	ledger    ledger.Ledger
	batchSize int

	edition    uint64
	rows       *mib.Snapshot
	unfinished bool
}

func (s *shelf) load(ctx context.Context) error {
	contents, err := s.ledger.Load(ctx)
	if err != nil {
		return err
	}

	rows, err := decode(nil, contents.Records)
	if err != nil {
		return fmt.Errorf("%s: %w; run the release that wrote it, or delete it to have the fabric learned anew", s.name, err)
	}
	s.edition, s.rows, s.unfinished = contents.Epoch, rows, contents.Records[unfinishedKey] != nil
	return nil
}

// store writes the rows that a change has.
func (s *shelf) store(ctx context.Context, d mib.Delta) error {
	stored, err := s.write(ctx, d)
	s.follow(d, stored)
	return err
}

// catchUp makes these the shelf's rows.
func (s *shelf) catchUp(ctx context.Context, rows *mib.Snapshot) error {
	d := mib.Delta{Before: s.rows, After: rows}
	stored, err := s.write(ctx, d)
	if err != nil {
		s.follow(d, stored)
		return err
	}

	s.rows = rows // Which shares its nodes with the next, so that their difference is soon found.
	return nil
}

// write commits a change in batches, and returns how many of its rows are stored.
func (s *shelf) write(ctx context.Context, d mib.Delta) (stored int, err error) {
	records, taken := map[string][]byte{}, 0
	commit := func(isLast bool) error {
		records[versionKey], records[unfinishedKey] = []byte(strconv.Itoa(formatVersion)), []byte("true")
		if isLast {
			records[unfinishedKey] = nil
		}

		if err := s.ledger.Commit(ctx, ledger.Batch{From: s.edition, To: s.edition + 1, Records: records}); err != nil {
			return err
		}
		s.edition, s.unfinished = s.edition+1, !isLast
		records, stored = map[string][]byte{}, taken
		return nil
	}

	for before, after := range storedChanges(d) {
		taken++
		if after == nil {
			records[keyOf(before)] = nil
		} else {
			records[keyOf(after)] = running.Record(after)
		}

		if len(records) < s.batchSize {
			continue
		}
		if err := commit(false); err != nil {
			return stored, err
		}
	}

	if len(records) > 0 || s.unfinished {
		err = commit(true)
	}
	return stored, err
}

// follow notes that the first rows of a change are stored.
func (s *shelf) follow(d mib.Delta, stored int) {
	txn := s.rows.Begin()
	for before, after := range storedChanges(d) {
		if stored == 0 {
			break
		}

		stored--
		if after == nil {
			txn.Delete(before)
		} else {
			txn.Put(after)
		}
	}
	s.rows = txn.Snapshot()
}

// storedChanges yields a change's rows in the order of their writing.
func storedChanges(d mib.Delta) iter.Seq2[yang.Row, yang.Row] {
	return func(yield func(before, after yang.Row) bool) {
		for _, table := range storedTables {
			for before, after := range d.Rows(table) {
				if !yield(before, after) {
					return
				}
			}
		}
	}
}

// keyOf joins a row's keys with slashes. Only the first may hold one.
func keyOf(row yang.Row) string {
	table := yang.TableOf(row)
	keys := make([]string, 0, 2)
	for _, column := range table.Keys {
		key, _ := column.Get(row)
		keys = append(keys, key.Text)
	}
	return table.Name + "/" + strings.Join(keys, "/")
}

// decode returns rows as some records change them. A nil record deletes its row.
func decode(rows *mib.Snapshot, records map[string][]byte) (*mib.Snapshot, error) {
	if stated, has := records[versionKey]; has && string(stated) != strconv.Itoa(formatVersion) {
		return nil, fmt.Errorf("it has format version %.16q, and this release reads %d", stated, formatVersion)
	}

	txn, encoded := rows.Begin(), running.Encoded{}
	for key, record := range records {
		name, id, _ := strings.Cut(key, "/")
		table := yang.Find("topology", name)
		var leaves map[string]string

		switch {
		case key == versionKey || key == unfinishedKey:
		case table == nil || record != nil && json.Unmarshal(record, &leaves) != nil:
			return nil, fmt.Errorf("its record %.128q is unreadable", key)
		case record == nil:
			txn.Delete(keyed(table, id))
		default:
			encoded[table.Path()] = append(encoded[table.Path()], leaves)
		}
	}

	written, err := encoded.Decode()
	if err != nil {
		return nil, err
	}
	txn.Follow(mib.Delta{After: written})
	return txn.Snapshot(), nil
}

func keyed(table *yang.Table, id string) yang.Row {
	row := table.New()
	for i, column := range slices.Backward(table.Keys) {
		key := id
		if slash := strings.LastIndex(id, "/"); i > 0 && slash >= 0 {
			id, key = id[:slash], id[slash+1:]
		}
		column.Set(row, yang.Value{Text: key})
	}
	return row
}
