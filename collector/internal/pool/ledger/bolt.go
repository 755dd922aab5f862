package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

var (
	recordBucket = []byte("records")
	headerBucket = []byte("header")
	headerKey    = []byte("header")
)

type header struct {
	Version int    `json:"version"`
	Epoch   uint64 `json:"epoch"`
	// Sum adds up the records' checksums, since bbolt has none for its pages.
	Sum uint32 `json:"sum"`
}

func checksum(key, value []byte) uint32 {
	if value == nil {
		return 0
	}
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

// Bolt is a Ledger in one bbolt file.
type Bolt struct {
	purpose Purpose
	path    string
	db      *bbolt.DB
}

// A Purpose is what errors call a file, and what they advise for a damaged one.
type Purpose struct{ Name, Remedy string }

var forPool = Purpose{Name: "the pool's ledger", Remedy: "run `rackvane pool restore`, or move it away to have the devices' grants adopted"}

// OpenBolt opens the ledger at path, or makes an empty one if there is no file.
func OpenBolt(path string) (*Bolt, error) { return OpenBoltFor(forPool, path) }

// OpenBoltFor is OpenBolt for other records than the pool's.
func OpenBoltFor(purpose Purpose, path string) (*Bolt, error) {
	info, err := os.Stat(path)
	b := &Bolt{purpose: purpose, path: path}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = createBolt(purpose, path, Contents{})
	case err == nil && info.Size() == 0: // bbolt would take it for a new one.
		err = b.damaged(errors.New("the file is empty"))
	}
	if err != nil {
		return nil, err
	}

	err = guard(func() (err error) {
		b.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
		return err
	})

	if _, system := errors.AsType[*fs.PathError](err); system {
		return nil, fmt.Errorf("%s: %w", purpose.Name, err)
	} else if err != nil {
		return nil, b.damaged(err)
	}
	return b, nil
}

// CreateBolt writes a whole ledger at path, in one step.
func CreateBolt(path string, contents Contents) error { return createBolt(forPool, path, contents) }

func createBolt(purpose Purpose, path string, contents Contents) error {
	draft := path + ".new"
	defer os.Remove(draft)
	err := writeBolt(draft, contents)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err == nil {
		err = syncDir(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("cannot make %s %s: %w; check the disk's space and permissions", purpose.Name, path, err)
	}
	return nil
}

func writeBolt(path string, contents Contents) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}

	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{recordBucket, headerBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return write(tx, header{Version: FormatVersion, Epoch: contents.Epoch}, contents.Records)
	})
	return errors.Join(err, db.Close())
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Load implements Ledger.
func (b *Bolt) Load(context.Context) (Contents, error) {
	var h header
	var sum uint32
	records := map[string][]byte{}
	err := guard(func() error {
		return b.db.View(func(tx *bbolt.Tx) (err error) {
			h, err = readHeader(tx)
			if err != nil || h.Version > FormatVersion {
				return err
			}
			return tx.Bucket(recordBucket).ForEach(func(key, value []byte) error {
				sum += checksum(key, value)
				records[string(key)] = bytes.Clone(value)
				return nil
			})
		})
	})

	switch {
	case err != nil:
		return Contents{}, b.damaged(err)
	case h.Version > FormatVersion:
		return Contents{}, fmt.Errorf("%s has format version %d, and this release reads %d; run the release that wrote it", b.path, h.Version, FormatVersion)
	case h.Version < 1 || sum != h.Sum:
		return Contents{}, b.damaged(errors.New("its checksum is wrong"))
	}
	return Contents{Epoch: h.Epoch, Records: records}, nil
}

// Commit implements Ledger.
func (b *Bolt) Commit(_ context.Context, batch Batch) error {
	err := guard(func() error {
		return b.db.Update(func(tx *bbolt.Tx) error {
			h, err := readHeader(tx)
			if err != nil {
				return err
			}
			if h.Epoch != batch.From {
				return ErrDeposed
			}
			h.Version, h.Epoch = FormatVersion, batch.To
			return write(tx, h, batch.Records)
		})
	})
	if err != nil && !errors.Is(err, ErrDeposed) {
		return b.unwritable(err)
	}
	return err
}

// Check implements Ledger. It writes a file beside the ledger, since a commit can
// hide a full disk for as long as it finds spare pages.
func (b *Bolt) Check(context.Context) error {
	probe := b.path + ".probe"
	defer os.Remove(probe)
	if err := os.WriteFile(probe, headroom[:], 0o600); err != nil {
		return b.unwritable(cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// headroom is about what one commit adds to the file.
var headroom [64 << 10]byte

func (b *Bolt) unwritable(cause error) error {
	return fmt.Errorf("cannot write %s %s: %w; check the disk's space", b.purpose.Name, b.path, cause)
}

// Close frees the file.
func (b *Bolt) Close() error { return b.db.Close() }

func (b *Bolt) damaged(cause error) error {
	return fmt.Errorf("%s %s is damaged (%w); %s", b.purpose.Name, b.path, cause, b.purpose.Remedy)
}

func readHeader(tx *bbolt.Tx) (h header, err error) {
	bucket := tx.Bucket(headerBucket)
	if bucket == nil {
		return h, errors.New("it has no header")
	}
	err = json.Unmarshal(bucket.Get(headerKey), &h)
	return h, err
}

// fillPercent is above bbolt's half, since most records come in order and then stay.
const fillPercent = 0.9

func write(tx *bbolt.Tx, h header, records map[string][]byte) error {
	bucket := tx.Bucket(recordBucket)
	bucket.FillPercent = fillPercent
	stored := bucket.Cursor()

	// In order, since bbolt shifts a whole unsplit page for each key out of order.
	for _, name := range slices.Sorted(maps.Keys(records)) {
		key, value := []byte(name), records[name]
		h.Sum += checksum(key, value)
		if found, old := stored.Seek(key); bytes.Equal(found, key) {
			h.Sum -= checksum(key, old)
		}

		var err error
		if value == nil {
			err = bucket.Delete(key)
		} else {
			err = bucket.Put(key, value)
		}
		if err != nil {
			return err
		}
	}

	encoded, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return tx.Bucket(headerBucket).Put(headerKey, encoded)
}

// guard turns into an error the panic, or the fault in its mapping, with which
// bbolt meets a damaged page.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return use()
}
