package poller

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// simulate serves a folder of recordings through snmpsim.
func simulate(t *testing.T, folder string) (address string) {
	// Not t.TempDir, whose parent is closed to the user that snmpsim becomes.
	home, err := os.MkdirTemp("", "snmpsim")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	if err := errors.Join(os.Chmod(home, 0o777), os.CopyFS(filepath.Join(home, "data"), os.DirFS(folder))); err != nil {
		t.Fatal(err)
	}
	address = testenv.FreeAddress(t)
	args := []string{"--v2c-arch", "--logging-method=null", "--data-dir=" + home + "/data", "--cache-dir=" + home + "/cache", "--agent-udpv4-endpoint=" + address}
	if os.Geteuid() == 0 {
		args = append(args, "--process-user=nobody", "--process-group=nogroup")
	}
	start(t, "snmpsimd", args...)
	return address
}

type expectation struct{ portNumber, chassis, port string }

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestRecordingsOfRealSwitches(t *testing.T) {
	t.Parallel()
	folder := testenv.Shared(t, "data", "snmprec")
	expected := map[string][]expectation{}
	for line := range strings.Lines(readFile(t, filepath.Join(folder, "expected.tsv"))) {
		f := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		expected[f[0]] = append(expected[f[0]], expectation{portNumber: f[1], chassis: f[2], port: f[3]})
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.snmprec"))
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	address := simulate(t, folder)
	for _, file := range files {
		name := filepath.Base(file)
		t.Run(name, func(t *testing.T) {
			eventuallyFetch(t, v2c(address, strings.TrimSuffix(name, ".snmprec")), func(got *mib.Snapshot) error {
				checkExpected(t, got, expected[name])
				checkEveryID(t, got, snmprec.Parse(readFile(t, file)))
				return nil
			})
		})
	}
}

// checkExpected requires each expected neighbour, on its port, and none twice.
// Where only the port's number is known, numbers and ports must pair off.
func checkExpected(t *testing.T, got *mib.Snapshot, expected []expectation) {
	seen, ports := map[[3]string]bool{}, map[string]map[string]bool{}
	for row := range mib.All[*yang.ComputeRemote](got) {
		key := [3]string{row.GetLocalPort(), row.GetChassisId(), row.GetPortId()}
		if seen[key] {
			t.Errorf("twice: %s", fixture.Describe(row))
		}
		seen[key] = true
		if ports[key[1]] == nil {
			ports[key[1]] = map[string]bool{}
		}
		ports[key[1]][key[0]] = true
	}
	numbers := map[string]int{}
	for _, want := range expected {
		numbers[want.chassis]++
		if want.port != "" && !ports[want.chassis][want.port] {
			t.Errorf("%s is on %v, want %s", want.chassis, ports[want.chassis], want.port)
		}
		if n, _ := strconv.Atoi(want.portNumber); n > 0 && (ports[want.chassis][""] || len(ports[want.chassis]) == 0) {
			t.Errorf("%s is on no port, want number %d", want.chassis, n)
		}
	}
	for chassis, want := range numbers {
		if len(ports[chassis]) != want {
			t.Errorf("%s is on %v, want %d ports", chassis, ports[chassis], want)
		}
	}
}

// checkEveryID requires that no chassis ID is lost, whatever its kind.
func checkEveryID(t *testing.T, got *mib.Snapshot, recording snmprec.Recording) {
	kept := map[string]bool{}
	for row := range mib.All[*yang.ComputeRemote](got) {
		kept[string(row.ChassisIdOctets)] = true
	}
	for index, id := range recording.Walk([]uint32{1, 0, 8802, 1, 1, 2, 1, 4, 1, 1, 5}) {
		if text := lldpid.Chassis(lldpid.Unknown, []byte(id.Octets)); !kept[id.Octets] && text != "" && text != "00:00:00:00:00:00" {
			t.Errorf("row %v, %s, is lost", index, text)
		}
	}
}
