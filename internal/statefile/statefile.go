// Package statefile keeps small values in versioned JSON files that survive a
// crash: a reader finds the old content or the new, whole.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

type envelope struct {
	Version int             `json:"version"`
	Data    json.RawMessage `json:"data"`
}

// Load reads a file into value, and reports whether it exists. The file may be
// of an earlier format version, so a later one may only add fields. A damaged
// file, or one of a later version, is an error.
func Load(path string, version int, value any) (found bool, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var stored envelope
	err = json.Unmarshal(content, &stored)
	if err == nil && stored.Version > version {
		return true, fmt.Errorf("%s has format version %d, and this release reads %d; run the release that wrote it", path, stored.Version, version)
	}
	if err == nil && stored.Version < 1 {
		err = fmt.Errorf("format version %d is unknown", stored.Version)
	}
	if err == nil {
		err = json.Unmarshal(stored.Data, value)
	}
	if err != nil {
		return true, fmt.Errorf("%s is damaged (%w); restore it from a backup", path, err)
	}
	return true, nil
}

// Save replaces the file, readable by its owner alone, and returns once the
// new content is on the disk.
func Save(path string, version int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	content, err := json.Marshal(envelope{Version: version, Data: data})
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err = renameio.WriteFile(path, append(content, '\n'), 0o600, renameio.WithTempDir(dir)); err == nil {
		err = syncDir(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot store %s: %w; check the disk's space and permissions", path, err)
	}
	return nil
}

// syncDir makes a rename durable.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
