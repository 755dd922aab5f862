package setup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

// A run that was killed leaves drafts, which may hold keys. Whoever removes them has the lock of
// the role's folder. A folder that is absent, or kept read-only, is no failure.

// fileDraft is renameio's name for one: a dot, the file's name and 63 random bits. Those
// have more digits than a date and a time, with which people name their copies.
var fileDraft = pattern.New(`^\..+\.(key|pem|yaml|json)[0-9]{15,19}$`)

func removeFileDrafts(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && fileDraft.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// draftPrefix begins the name of the folder in which a new authority is made. It has
// the authority's own, since another init may be making another beside it.
func (a *authority) draftPrefix() string { return "." + filepath.Base(a.dir) + "-draft-" }

func (a *authority) removeDrafts() {
	removeFileDrafts(a.dir)

	beside := filepath.Dir(a.dir)
	entries, _ := os.ReadDir(beside)
	for _, entry := range entries {
		random, isOurs := strings.CutPrefix(entry.Name(), a.draftPrefix())
		if _, err := strconv.ParseUint(random, 10, 64); isOurs && err == nil {
			_ = os.RemoveAll(filepath.Join(beside, entry.Name()))
		}
	}
}
