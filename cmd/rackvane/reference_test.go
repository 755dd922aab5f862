package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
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

func TestEveryRoleAcceptsTheReferenceAndItsStarter(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "pki", "--dir", filepath.Join(dir, "pki"), "node")
	succeed(t, "pki", "--dir", dir)
	write := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	write("sdn.password", []byte("example"))
	write("noc.password", []byte("example"))
	write("viewer.password", []byte("example")) // The package makes it.

	for _, role := range []string{"agent", "collector", "controller"} {
		for _, source := range []string{referenceFile, testenv.Repo("packaging", "settings", role+".yaml")} {
			content, err := os.ReadFile(source)
			if err != nil {
				t.Fatal(err)
			}
			var (
				node    agent.Config
				domain  collector.Config
				client  clientSettings
				logging logSettings
			)
			if err := (&settings{file: write("settings.yaml", content)}).load(&node, &domain, &client, &logging); err != nil {
				t.Fatal(err)
			}

			node.StateDir, domain.StateDir = dir, dir
			validate := map[string]func() error{"agent": node.Validate, "collector": domain.Validate, "controller": domain.ValidateController}
			if err := validate[role](); err != nil {
				t.Errorf("%s with %s: %v", role, source, err)
			}
		}
	}
}
