package settings

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

var referenceFile = testenv.Repo("docs", "rackvane.yaml")

// likeTargets are the lists whose items may leave a target's keys to targets.
var likeTargets = []string{"compute.members.", "discovery.allow.", "domains."}

func TestReferenceHasEverySetting(t *testing.T) {
	known := knownSettings()
	content, err := os.ReadFile(referenceFile)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := parseSettings(referenceFile, content, known)
	if err != nil {
		t.Fatal(err)
	}
	given := map[string]bool{}
	collectKeys(tree, "", given)
	for _, list := range likeTargets {
		for key := range known.children["targets"].children {
			given[list+key] = true
		}
	}
	var require func(*setting, string)
	require = func(s *setting, prefix string) {
		for _, name := range slices.Sorted(maps.Keys(s.children)) {
			if !given[prefix+name] {
				t.Errorf("add %s to docs/rackvane.yaml", prefix+name)
			}
			require(s.children[name], prefix+name+".")
		}
	}
	require(known, "")
}

func collectKeys(value any, prefix string, into map[string]bool) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			collectKeys(item, prefix, into)
		}
	case map[string]any:
		for name, child := range typed {
			into[prefix+name] = true
			collectKeys(child, prefix+name+".", into)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte("---\nname: &a x\nusers: [{name: *a, password: 0123}]\nlldp: {<<: {mode: off}}\n"))
	f.Add([]byte("# nothing\n"))
	known := knownSettings()
	f.Fuzz(func(_ *testing.T, content []byte) {
		if tree, err := parseYAML(content); err == nil {
			_, _ = known.adopt(tree, "", "/")
		}
	})
}

func TestAHostAloneIsACollector(t *testing.T) {
	if got := atHost("", "2001:db8::1"); got != "[2001:db8::1]:9340" {
		t.Errorf("with no port, the server is %s", got)
	}
	for server, want := range map[string]string{"collector": "collector:9340", "gpu1:9339": "gpu1:9339"} {
		if got, err := (Client{Server: server}).address(); got != want || err != nil {
			t.Errorf("the server %s is at %s: %v", server, got, err)
		}
	}
}
