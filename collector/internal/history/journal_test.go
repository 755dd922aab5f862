package history

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// journalOf returns a journal's lines, with entries numbered from 1.
func journalOf(entries int) []string {
	lines := []string{`{"version":1}` + "\n"}
	for i := 1; i <= entries; i++ {
		lines = append(lines, fmt.Sprintf(`{"sequence":%d,"time":1,"kind":"node","id":"n%[1]d","state":"serving","label":"n%[1]d"}`+"\n", i))
	}
	return lines
}

func writeJournal(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func expectEntries(t *testing.T, path, content string, want []uint32) {
	t.Helper()
	writeJournal(t, path, content)
	var got []uint32
	if _, err := readJournal(path, func(e entry) { got = append(got, e.Sequence) }); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%.400q: got %v, %v; want %v", content, got, err, want)
	}
}

// wholeOutside returns the entries of which no byte, line ends aside, lies in [from, to).
func wholeOutside(lines []string, from, to int) (sequences []uint32) {
	start := len(lines[0])
	for i, line := range lines[1:] {
		if start+len(line)-1 <= from || start >= to {
			sequences = append(sequences, uint32(i+1))
		}
		start += len(line)
	}
	return sequences
}

func TestAJournalCutAnywhereKeepsItsWholeEntries(t *testing.T) {
	path, lines := filepath.Join(t.TempDir(), "history"), journalOf(3)
	whole, zeros := strings.Join(lines, ""), strings.Repeat("\x00", 5000)
	for cut := range len(whole) + 1 {
		want := wholeOutside(lines, cut, len(whole))
		expectEntries(t, path, whole[:cut], want)
		expectEntries(t, path, whole[:cut]+zeros, want)
		if cut >= len(lines[0]) {
			expectEntries(t, path, whole[:cut]+zeros+"\n", want)
			expectEntries(t, path, whole[:cut]+"\n\xff\xfe another file's block\n{}\n42\n", want)
		}
	}
}

func TestAHoleCostsOnlyTheEntriesThatItTouches(t *testing.T) {
	const size = 100
	path, lines := filepath.Join(t.TempDir(), "history"), journalOf(5)
	whole := strings.Join(lines, "")
	for from := len(lines[0]); from+size <= len(whole); from++ {
		expectEntries(t, path, whole[:from]+strings.Repeat("\x00", size)+whole[from+size:], wholeOutside(lines, from, from+size))
	}
}

func TestRecordingGoesOnAfterATornTail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "history")
		writeJournal(t, path, strings.Join(journalOf(1), "")+"\x00\x00\n\xff\n")
		l := start(t, path, 10)
		l.show(one)
		l.stop()
		start(t, path, 10).expect("1 n1 added serving", "2 gpu1 added serving", "3 leaf added present", "4 gpu1:eth0 -- leaf:1 added up")
	})
}
