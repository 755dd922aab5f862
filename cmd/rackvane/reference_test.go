package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
)

var referenceFile = testenv.Repo("docs", "rackvane.yaml")

func TestEveryRoleAcceptsTheReferenceAndItsStarter(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "pki", "--dir", filepath.Join(dir, "pki"), "node")
	succeed(t, "init", "--dir", dir, "--address", "localhost")
	for _, role := range []string{"agent", "controller"} {
		succeed(t, "pki", "--dir", filepath.Join(dir, "pki"), role)
		for _, file := range []string{role + ".pem", role + ".key"} {
			if err := os.Link(filepath.Join(dir, "pki", file), filepath.Join(dir, file)); err != nil {
				t.Fatal(err)
			}
		}
	}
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
				client  settings.Client
				logging settings.Logging
			)
			if err := (&settings.Source{File: write("settings.yaml", content)}).Load(&node, &domain, &client, &logging); err != nil {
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
