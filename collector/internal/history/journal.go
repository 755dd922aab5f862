package history

import (
	"bufio"
	"bytes"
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

// readJournal calls each for every whole entry, and reports whether a crash had
// torn the file. An append that was cut off leaves anything at all at the end, or
// zeros with whole lines after them, since its blocks reach the disk in any order.
// Other damage is an error.
func readJournal(path string, each func(entry)) (torn bool, _ error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()

	lines := bufio.NewReader(file)
	if hasEntries, err := readHeader(path, lines); !hasEntries {
		return true, err
	}

	unreadable := 0 // A line that only the end of the file would excuse.
	for number := 2; ; number++ {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		} else if len(line) == 0 {
			return torn, nil
		}

		hasHole := bytes.IndexByte(line, 0) >= 0
		torn = torn || hasHole
		for piece := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r == 0 || r == '\n' || r == '\r' }) {
			var e entry
			isWhole := json.Unmarshal(piece, &e) == nil && kinds[e.Kind] != 0
			switch {
			case isWhole && unreadable > 0:
				return false, damaged(path, fmt.Errorf("line %d is no entry", unreadable))
			case isWhole:
				each(e)
			case !hasHole && unreadable == 0:
				torn, unreadable = true, number
			}
		}
	}
}

// readHeader checks the first line. A file that was torn within it has no entries.
func readHeader(path string, lines *bufio.Reader) (hasEntries bool, _ error) {
	line, err := lines.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	ours := fmt.Appendf(nil, `{"version":%d}`, formatVersion)
	if err != nil && bytes.HasPrefix(ours, bytes.TrimRight(line, "\x00")) {
		return false, nil
	}

	var head header
	err = json.NewDecoder(bytes.NewReader(line)).Decode(&head)
	switch {
	case err == nil && head.Version > formatVersion:
		return false, fmt.Errorf("%s has format version %d, and this release reads %d; run the release that wrote it", path, head.Version, formatVersion)
	case err != nil || head.Version != formatVersion:
		return false, damaged(path, errors.New("it has no header"))
	}
	return true, nil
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

	var e entry // One for all, since the encoder's argument goes to the heap.
	for e = range entries {
		if err := encoder.Encode(&e); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
