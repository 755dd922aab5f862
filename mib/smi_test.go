package mib_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var pin = flag.Bool("pin", false, "add the model's new paths to testdata/published.txt")

// writeMIB returns the MIB's file, and the search path for it and its imports.
func writeMIB(t *testing.T, enterprise mib.Enterprise) (file, path string) {
	base := os.Getenv("RACKVANE_TEST_MIBS")
	if base == "" {
		testenv.Missing(t, "RACKVANE_TEST_MIBS does not name a folder of the base MIBs")
	}
	file = filepath.Join(t.TempDir(), "RACKVANE-MIB.txt")
	if err := os.WriteFile(file, []byte(enterprise.Text()), 0o600); err != nil {
		t.Fatal(err)
	}
	return file, base + ":" + filepath.Dir(file)
}

func TestSmilint(t *testing.T) {
	file, path := writeMIB(t, 0)
	lint := exec.Command(testenv.Program(t, "smilint"), "-l", "6", file)
	lint.Env = append(os.Environ(), "SMIPATH="+path)
	if output, err := lint.CombinedOutput(); err != nil || len(output) > 0 { // It exits 0 on errors.
		t.Errorf("%v\n%s", err, output)
	}
}

func dotted(oid []uint32) string {
	return "." + strings.ReplaceAll(strings.Trim(fmt.Sprint(oid), "[]"), " ", ".")
}

func TestNetSNMPGivesEachNameOurOID(t *testing.T) {
	const enterprise mib.Enterprise = 99999
	_, path := writeMIB(t, enterprise)
	args, want := []string{"-M", path, "-m", "RACKVANE-MIB", "-On"}, []string{}
	for _, module := range yang.Modules() {
		for _, n := range module.Notifications {
			args, want = append(args, "RACKVANE-MIB::"+n.Object), append(want, dotted(enterprise.Notification(n)))
		}
	}
	for table := range yang.Tables() {
		for _, c := range table.Columns {
			if !c.Secret {
				args, want = append(args, "RACKVANE-MIB::"+c.Object), append(want, dotted(enterprise.Column(c)))
			}
		}
	}
	output, err := exec.Command(testenv.Program(t, "snmptranslate"), args...).Output()
	if got := strings.Fields(string(output)); err != nil || !slices.Equal(got, want) {
		t.Errorf("%v\ngot  %v\nwant %v", err, got, want)
	}
}

func published() (lines []string) {
	kinds := []string{yang.String: "string", yang.Binary: "binary", yang.Bool: "boolean", yang.Enum: "enumeration",
		yang.Uint32: "uint32", yang.Uint64: "uint64", yang.Counter: "counter"}
	var e mib.Enterprise
	for _, module := range yang.Modules() {
		lines = append(lines, module.Name+" "+module.Namespace)
		for _, n := range module.Notifications {
			lines = append(lines, fmt.Sprintf("%s:%s %s %s", module.Name, n.Name, n.Object, dotted(e.Notification(n))))
		}
	}
	for table := range yang.Tables() {
		var keys []string
		for _, c := range table.Keys {
			keys = append(keys, c.Name)
		}
		lines = append(lines, fmt.Sprint(table.Path(), " ", keys))
		for _, c := range table.Columns {
			lines = append(lines, fmt.Sprintf("%s %s %s %s", c.Path(), c.Object, dotted(e.Column(c)), kinds[c.Kind]))
			for i, name := range c.Enums {
				lines = append(lines, fmt.Sprintf("%s %s=%d", c.Path(), name, i+1))
			}
		}
	}
	return lines
}

// Paths, OIDs, types and enumerations are promised for good: lines are only added.
func TestPublishedNamesStay(t *testing.T) {
	const file = "testdata/published.txt"
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	pinned, current := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' }), published()
	for _, line := range pinned {
		if !slices.Contains(current, line) {
			t.Fatalf("published, and now changed or gone: %s", line)
		}
	}
	if *pin {
		if err := os.WriteFile(file, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if len(current) != len(pinned) {
		t.Errorf("the model has %d new names; pin them with: go test ./mib -run Published -pin", len(current)-len(pinned))
	}
}
