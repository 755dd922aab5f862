package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const formatVersion = 1

// The journal is a file of JSON lines: a header, then entries. Read in order,
// they also give the last known state of every subject.
type header struct {
	Version int `json:"version"`
}

// readJournal calls each for every entry. It passes over a last line that a
// crash cut short.
func readJournal(path string, each func(entry)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	var head header
	if err = decoder.Decode(&head); err == nil && head.Version > formatVersion {
		return fmt.Errorf("%s has format version %d, and this release reads %d; run the release that wrote it", path, head.Version, formatVersion)
	}
	if err != nil || head.Version != formatVersion {
		return damaged(path, errors.New("it has no header"))
	}
	for {
		var e entry
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return damaged(path, err)
		}
		each(e)
	}
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); restore it, or move it aside to start an empty history", path, cause)
}

// rewriteJournal replaces the file in one step.
func rewriteJournal(path string, entries iter.Seq[entry]) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // Only a draft is left behind.
	if err := json.NewEncoder(file).Encode(header{formatVersion}); err != nil {
		return err
	}
	if err := writeEntries(file, entries); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func appendJournal(path string, entries iter.Seq[entry]) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(writeEntries(file, entries), file.Sync(), file.Close())
}

func writeEntries(file io.Writer, entries iter.Seq[entry]) error {
	buffered := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffered)
	for e := range entries {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
