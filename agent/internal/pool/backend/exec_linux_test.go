package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/text"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "vendor" {
		if err := vendorProgram(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		_ = syscall.Exec("/bin/true", nil, nil) // spares the race detector's pause at exit
	}
	m.Run()
}

// vendorProgram follows the documented contract, without this package's types.
// Its fabric is a directory.
func vendorProgram(dir string) error {
	var in map[string]any
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil || in["version"] != 1.0 {
		return fmt.Errorf("bad request %v: %w", in, err)
	}
	out := map[string]any{"version": 1}
	grant := filepath.Join(dir, fmt.Sprint("grant", in["generation"]))
	local := filepath.Join(dir, fmt.Sprint("local", in["generation"], in["host"]))
	permission := fmt.Sprint(in["host"], in["token"])
	var err error
	switch in["operation"] {
	case "enumerate":
		out["cuts-off"] = true
		out["entities"] = []map[string]any{{"name": "a", "id": "S1", "size": 7, "model": "X"}, {"name": "b", "fault": "too\nhot"}}
	case "grant":
		out["handle"] = "port 7"
		err = os.WriteFile(grant, []byte(permission), 0o600)
	case "revoke":
		err = os.RemoveAll(grant)
	case "attach":
		if want, _ := os.ReadFile(grant); string(want) != permission || in["handle"] != "port 7" {
			out["error"], out["refused"] = "no entry", true
			break
		}
		out["local"] = local
		err = os.WriteFile(local, nil, 0o600)
	case "detach":
		err = os.RemoveAll(local)
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(out))
}

func execRig(t *testing.T) *rig {
	self, err := os.Executable()
	must(t, err)
	program := rackvane.PoolProgram{Name: "vendor", Command: []string{self, "vendor", t.TempDir()}}
	r := newRig(t, DeviceConfig{Backend: "exec", Kind: "ai", Program: program})
	r.host.Programs = []rackvane.PoolProgram{program}
	return r
}

func scriptRig(t *testing.T, script string) *rig {
	return newRig(t, DeviceConfig{Backend: "exec", Kind: "ai", Program: rackvane.PoolProgram{Name: "vendor", Command: []string{"/bin/sh", "-c", script}}})
}

func TestExecContract(t *testing.T) {
	r := execRig(t)
	got := r.enumerate()
	if !got.CutsOff || got.Entities[0] != (Entity{Name: "a", Kind: "ai", Size: 7, Model: "X", Identity: text.Digest("exec", "S1"), Unique: true}) || got.Entities[1].Fault != "too hot" {
		t.Errorf("got %+v", got)
	}
	r.testContract("a", func(local string) bool { return exists(local) })
}

func TestExecLeavesAloneAnEntityWithAnotherID(t *testing.T) {
	id := filepath.Join(t.TempDir(), "id")
	r := scriptRig(t, `echo '{"version": 1, "entities": [{"name": "a", "id": "'$(cat `+id+`)'"}]}'`)
	d, g := r.deviceSide(), r.newGrant("a", 1)
	fault := func(serial string) string {
		must(t, os.WriteFile(id, []byte(serial), 0o600))
		inventory, err := d.Enumerate(t.Context())
		must(t, err)
		return inventory.Entities[0].Fault
	}

	fault("first")
	_, err := d.Grant(t.Context(), g)
	must(t, err)
	if got := fault("second"); !strings.Contains(got, "not what was granted") {
		t.Errorf("the fault is %q", got)
	}
	wantError(t, d.Revoke(t.Context(), g), "not what was granted")
	fault("first")
	must(t, d.Revoke(t.Context(), g))
}

func TestExecTellsApartDevicesThatShareACommand(t *testing.T) {
	r := scriptRig(t, `echo '{"version": 1, "entities": [{"name": "a"}]}'`)
	identity := func(name string, others ...string) string {
		r.env.Devices = nil
		for _, r.device.Name = range append(others, name) {
			r.env.Devices = append(r.env.Devices, rackvane.PoolDevice(r.device))
		}
		return r.enumerate().Entities[0].Identity
	}

	if identity("old") != identity("renamed") {
		t.Error("a rename has changed the identity")
	}
	first, second := identity("ssd0", "ssd1"), identity("ssd1", "ssd0")
	if first == second {
		t.Error("two devices' entities have one identity")
	}
	if identity("ssd1") != second {
		t.Error("the identity has changed because the other device has left the settings")
	}
}

func TestExecDetachNeedsTheProgramThatAttached(t *testing.T) {
	r := execRig(t)
	a := r.grant(r.newGrant("a", 1))
	r.attach(a)
	r.host.Programs = nil
	wantError(t, r.hostSide().Detach(t.Context(), a), "pool.attach.programs")
}

func TestExecBadPrograms(t *testing.T) {
	t.Setenv("RACKVANE_PASSWORD", "hidden")
	for script, want := range map[string]string{
		`true`:                                       "one JSON object",
		`echo '{"version": 2}'`:                      `"version" 2`,
		`echo '{"version": 1, "error": "full"}'`:     "program vendor, grant: full",
		`echo '{"version": 1, "handle": "secret1"}'`: "token in the handle",
		`echo '{"version": 1, "handle": "\u001b"}'`:  "printable",
		`cat >&2; exit 3`:                            `"token":"(token)"`,
		`echo "[$RACKVANE_PASSWORD$*]" >&2; exit 3`:  "exit status 3: []",
		`yes`: "more than 4 MiB",
	} {
		r := scriptRig(t, script)
		_, err := r.deviceSide().Grant(t.Context(), r.newGrant("a", 1))
		wantError(t, err, want)
	}
	for reply, want := range map[string]string{
		`{"version": 1}`: `must list its "entities"`,
		`{"version": 1, "entities": [{"name": "a"}, {"name": "a"}]}`: "must be unique",
	} {
		_, err := scriptRig(t, "echo '"+reply+"'").deviceSide().Enumerate(t.Context())
		wantError(t, err, want)
	}
}

func TestExecTimeout(t *testing.T) {
	r := scriptRig(t, "sleep 600")
	r.device.Program.Timeout = 50 * time.Millisecond
	_, err := r.deviceSide().Enumerate(t.Context())
	wantError(t, err, "no answer within 50ms")
}

func TestExecEndsTheProgramsChildren(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pid")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go scriptRig(t, "sleep 600 & echo $! >"+file+"; wait").deviceSide().Enumerate(ctx) //nolint:errcheck // it is called off
	running := func(want bool) func() error {
		return func() error {
			if got := strings.HasPrefix(attribute("/proc", attribute(file), "cmdline"), "sleep"); got != want {
				return fmt.Errorf("the child runs: %v", got)
			}
			return nil
		}
	}
	testenv.Eventually(t, running(true))
	cancel()
	testenv.Eventually(t, running(false))
}

func FuzzExecReply(f *testing.F) {
	f.Add(`{"version": 1, "entities": [{"name": "a", "size": 1, "model": "\u001b[2J", "fault": "x"}]}`)
	f.Add(`{"version": 1, "error": "full"}`)
	f.Fuzz(func(t *testing.T, output string) {
		reply, err := parseReply([]byte(output))
		if err != nil {
			return
		}
		inventory, _ := reply.inventory(DeviceConfig{}, nil)
		for _, e := range inventory.Entities {
			if e.Name == "" || strings.ContainsFunc(e.Name+e.Model+e.Fault, unicode.IsControl) {
				t.Errorf("got %+v", e)
			}
		}
	})
}
