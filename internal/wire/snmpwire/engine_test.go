package snmpwire

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUnusableEngineStateIsKept(t *testing.T) {
	for _, content := range []string{
		``,
		`{"version":2,"data":{"engine-id":"8000000005","boots":1}}`,
		`{"version":1,"data":{"engine-id":"80","boots":1}}`,
		`{"version":1,"data":{"engine-id":"8000000005"}}`,
		`{"version":1,"data":{"engine-id":"8000000005","boots":2147483646}}`,
	} {
		path := filepath.Join(t.TempDir(), "engine.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := StartEngine(path, 1)
		if after, _ := os.ReadFile(path); err == nil || string(after) != content {
			t.Errorf("%s: got %v, and the file holds %s", content, err, after)
		}
	}
}
