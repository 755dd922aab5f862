package statefile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	path, value := filepath.Join(t.TempDir(), "state.json"), 0
	if found, err := Load(path, 1, &value); found || err != nil {
		t.Fatalf("before saving: %v, %v", found, err)
	}
	if err := Save(path, 1, 7); err != nil {
		t.Fatal(err)
	}
	if found, err := Load(path, 1, &value); !found || err != nil || value != 7 {
		t.Errorf("got %d, %v, %v", value, found, err)
	}
}

func TestUnreadableFilesAreNeverEmptyState(t *testing.T) {
	for content, want := range map[string]string{
		``:                         "damaged",
		`{"version":1,"da`:         "damaged",
		`{"version":1}`:            "damaged",
		`{"data":7}`:               "damaged",
		`{"version":1,"data":"x"}`: "damaged",
		`{"version":2,"data":7}`:   "run the release that wrote it",
	} {
		path := filepath.Join(t.TempDir(), "state.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path, 1, new(int)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
