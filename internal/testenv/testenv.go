// Package testenv finds what tests need from their surroundings: peers,
// privileges and public data. Only tests import it.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Missing skips a test that lacks something it needs, or fails it when CI=true.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of a peer, given its name or its absolute path.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "%s is not installed; .ci/run names the packages that tests use", name)
	return ""
}

// Root requires that the test runs as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "this test needs root")
	}
}

// repoRoot is found before any test changes its folder, and not from the source's path, which -trimpath hides.
var repoRoot = moduleAround()

// moduleAround returns the nearest folder with a go.mod, from the working one upwards.
func moduleAround() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Repo returns the path of a file of this repository.
func Repo(elem ...string) string {
	return filepath.Join(append([]string{repoRoot}, elem...)...)
}

// Shared returns the path of public test data, which is kept beside the
// repository because it belongs to others. If that is absent, it is Missing.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := Repo(append([]string{"..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "no public test data: %v", err)
	}
	return path
}

// Eventually waits until check returns nil. After a minute, which is ample on a
// loaded machine, it fails the test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Within(t, time.Minute, check)
}

// Within is Eventually for what is known to take longer.
func Within(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still, after %s: %v", limit, err)
		}
		time.Sleep(pause)
	}
}
