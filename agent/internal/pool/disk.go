package pool

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text"
)

const formatVersion = 2

// A disk keeps the agent's identity in one file and each record in another, so
// that one change costs the same however many entities there are.
type disk struct {
	dir      string
	identity identity
}

type identity struct {
	GUID      uuid.UUID               `json:"guid"`
	Epoch     uint64                  `json:"epoch"`
	Addresses map[string]netip.Prefix `json:"addresses,omitempty"` // By port.
}

func openDisk(dir string) (*disk, []grant.Record, error) {
	d := &disk{dir: dir}
	records, err := d.loadRecords()
	if err != nil {
		return nil, nil, err
	}

	found, err := statefile.Load(d.identityPath(), formatVersion, &d.identity)
	switch {
	case err != nil:
	case !found && len(records) == 0:
		err = d.saveIdentity(identity{GUID: uuid.New()})
	case d.identity.GUID == uuid.Nil:
		err = fmt.Errorf("%s is missing or has no GUID; restore it from a backup", d.identityPath())
	}
	return d, records, err
}

func (d *disk) identityPath() string { return filepath.Join(d.dir, "identity.json") }
func (d *disk) recordDir() string    { return filepath.Join(d.dir, "grants") }

func (d *disk) recordPath(key grant.Key) string {
	return filepath.Join(d.recordDir(), fmt.Sprintf("%d-%s.json", key.Side, text.Digest(key.Entity)))
}

func (d *disk) loadRecords() (records []grant.Record, err error) {
	if err := os.MkdirAll(d.recordDir(), 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(d.recordDir())
	if err != nil {
		return nil, err
	}

	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") { // The draft of a write that a crash cut short.
			continue
		}

		var record grant.Record
		path := filepath.Join(d.recordDir(), file.Name())
		if _, err := statefile.Load(path, formatVersion, &record); err != nil {
			return nil, err
		}

		if path != d.recordPath(record.Key) {
			return nil, fmt.Errorf("%s is damaged (it names another entity); restore it from a backup", path)
		}
		records = append(records, record)
	}
	return records, nil
}

func (d *disk) saveIdentity(next identity) error {
	err := statefile.Save(d.identityPath(), formatVersion, next)
	if err == nil {
		d.identity = next
	}
	return err
}

// SaveEpoch implements grant.Disk.
func (d *disk) SaveEpoch(epoch uint64) error {
	next := d.identity
	next.Epoch = epoch
	return d.saveIdentity(next)
}

// SaveRecord implements grant.Disk.
func (d *disk) SaveRecord(r grant.Record) error {
	return statefile.Save(d.recordPath(r.Key), formatVersion, r)
}
