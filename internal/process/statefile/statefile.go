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
	"slices"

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

	if err := Unmarshal(content, version, value); errors.Is(err, ErrDamaged) {
		return true, fmt.Errorf("%s %w; restore it from a backup", path, err)
	} else if err != nil {
		return true, fmt.Errorf("%s %w", path, err)
	}
	return true, nil
}

// ErrDamaged marks content that no release can read.
var ErrDamaged = errors.New("is damaged")

// Unmarshal is Load for a file's content. Its error is to follow the file's name.
func Unmarshal(content []byte, version int, value any) error {
	var stored envelope
	err := json.Unmarshal(content, &stored)
	switch {
	case err != nil:
	case stored.Version > version:
		return fmt.Errorf("has format version %d, and this release reads %d; run the release that wrote it", stored.Version, version)
	case stored.Version < 1:
		err = fmt.Errorf("format version %d is unknown", stored.Version)
	default:
		err = json.Unmarshal(stored.Data, value)
	}

	if err != nil {
		return fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	return nil
}

// Marshal returns what Save stores.
func Marshal(version int, value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return wrap(version, data), nil
}

// wrap writes an envelope by hand, since json would check all of the data again.
func wrap(version int, data []byte) []byte {
	return slices.Concat(fmt.Appendf(nil, `{"version":%d,"data":`, version), data, []byte("}\n"))
}

// Save replaces the file, readable by its owner alone, and returns once the
// new content is on the disk.
func Save(path string, version int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return SaveJSON(path, version, data)
}

// SaveJSON is Save for a value that has been encoded.
func SaveJSON(path string, version int, data []byte) (err error) {
	dir := filepath.Dir(path)
	if err = renameio.WriteFile(path, wrap(version, data), 0o600, renameio.WithTempDir(dir)); err == nil {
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
