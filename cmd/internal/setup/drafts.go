package setup

import (
	"os"
	"path/filepath"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

// authorityDraftPrefix begins the name of the folder in which a new authority is made.
const authorityDraftPrefix = ".pki-draft-"

// The names of drafts. That of a file is renameio's: a dot, the file's name and 63 random bits.
var (
	fileDraft      = pattern.New(`^\..+\.(key|pem|yaml|json)[0-9]{12,19}$`)
	authorityDraft = pattern.New(`^\` + authorityDraftPrefix + `[0-9]+$`)
)

// removeDrafts removes what a run that was killed has left in dir, since that may hold keys.
// The caller has the lock. A folder that is absent, or kept read-only, is no failure.
func removeDrafts(dir string, draft *pattern.Pattern) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if draft.MatchString(entry.Name()) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
