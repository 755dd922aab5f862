package install_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

// TestGoInstallTakesTheModule holds the tree to the two things that 'go install PACKAGE@VERSION' asks
// beyond 'go build': a go.mod that replaces nothing, and files that the go command takes in a module's zip.
func TestGoInstallTakesTheModule(t *testing.T) {
	const version = "v0.0.1"
	output := func(dir string, env []string, program string, args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), t.Output()
		printed, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, printed)
		}
		return printed
	}

	var mod struct {
		Module           struct{ Path string }
		Replace, Exclude []any
	}
	if err := json.Unmarshal(output(testenv.Repo(), nil, "go", "mod", "edit", "-json"), &mod); err != nil || len(mod.Replace)+len(mod.Exclude) > 0 {
		t.Errorf("go.mod replaces %v and excludes %v (%v)", mod.Replace, mod.Exclude, err)
	}

	if _, err := os.Stat(testenv.Repo(".git")); err != nil {
		t.Skip("only git knows which files a version has")
	}
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name := range strings.SplitSeq(strings.TrimSuffix(string(output(testenv.Repo(), nil, "git", "-c", "safe.directory=*", "ls-files", "-z")), "\x00"), "\x00") {
		content, err := os.ReadFile(testenv.Repo(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		file, createErr := files.CreateHeader(&zip.FileHeader{Name: mod.Module.Path + "@" + version + "/" + name, Method: zip.Store})
		if err := errors.Join(err, createErr); err != nil {
			t.Fatal(err)
		}
		_, _ = file.Write(content) // Close tells.
	}

	proxy := t.TempDir()
	at := filepath.Join(proxy, mod.Module.Path, "@v", version)
	goMod, err := os.ReadFile(testenv.Repo("go.mod"))
	if err := errors.Join(err, files.Close(), os.MkdirAll(filepath.Dir(at), 0o700),
		os.WriteFile(at+".info", []byte(`{"Version": "`+version+`"}`), 0o600),
		os.WriteFile(at+".mod", goMod, 0o600),
		os.WriteFile(at+".zip", archive.Bytes(), 0o600),
	); err != nil {
		t.Fatal(err)
	}

	offline := []string{"GOPROXY=file://" + proxy, "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=none", "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw", "GOTOOLCHAIN=local"}
	output(t.TempDir(), offline, "go", "mod", "download", mod.Module.Path+"@"+version)
}
