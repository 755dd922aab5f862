package pool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestABackupKeepsItsLinkAndIsRestoredAsAnEditorSavedIt(t *testing.T) {
	t.Parallel()
	east, _, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id job --host gpu01 --kind ai --count 1")
	link, file := east.path(".link"), east.path(".backup")
	east.write(file, "old")
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}

	east.must("backup " + link)
	content, err := os.ReadFile(file)
	if target, _ := os.Readlink(link); err != nil || target != file || !strings.Contains(string(content), `"job"`) {
		t.Fatalf("the link leads to %q, and the file has %s: %v", target, content, err)
	}

	east.kill()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(content))
	for _, saved := range []string{"\ufeff" + string(content), wide} {
		east.write(file, saved)
		if out, err := east.command("pool", "restore", link, "--config", east.path(".yaml")); err != nil || !strings.Contains(out, "1 request, 1 grant") {
			t.Errorf("%s%v", out, err)
		}
	}
}

func TestARestoreRefusesAClientsSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east := r.collector("east", "")
	east.must("backup " + east.path(".backup"))

	login := filepath.Join(r.dir, "login.yaml")
	r.write(login, "server: 127.0.0.1:1\n")
	if out, err := r.command("pool", "restore", east.path(".backup"), "--config", login); err == nil || !strings.Contains(err.Error(), "a client's file") {
		t.Errorf("%s%v", out, err)
	}
	if _, err := os.Stat(filepath.Join(r.dir, "login.state")); err == nil {
		t.Error("a ledger was made that no collector reads")
	}
}

func TestARestoreRefusesAnotherDomainsBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east, west := r.collector("east", "", r.agent("gpu01", "host: true, "+acc0)), r.collector("west", "")
	east.must("allocate --id job --host gpu01 --kind ai --count 1")
	east.must("backup " + east.path(".backup"))
	west.kill()

	restore := func(flags ...string) error {
		_, err := r.command(append([]string{"pool", "restore", east.path(".backup")}, flags...)...)
		return err
	}
	for _, flags := range [][]string{
		{"--config", west.path(".yaml")}, {"--state-dir", west.path(".state")}, {"--config", west.path(".yaml"), "--renamed-from", "north"},
	} {
		if err := restore(flags...); err == nil || !strings.Contains(err.Error(), `of the domain "east", and the collector serves "west"`) {
			t.Errorf("%v: %v", flags, err)
		}
	}
	west.start()
	if l := west.list(); len(l.Requests) != 0 {
		t.Errorf("west has %+v", l.Requests)
	}

	west.kill()
	if err := restore("--config", west.path(".yaml"), "--renamed-from", "east"); err != nil {
		t.Fatal(err)
	}
	west.start()
	if l := west.list(); len(l.Requests) != 1 {
		t.Errorf("renamed, west has %+v", l.Requests)
	}
}

func TestALostLedgerOverwritesNoBackup(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id job --host gpu01 --kind ai --count 1")
	east.must("backup " + east.path(".backup"))
	east.must("backup " + east.path(".backup"))

	east.kill()
	box.kill()
	if err := os.Remove(east.path(".state/collector/ledger.db")); err != nil {
		t.Fatal(err)
	}
	east.start()
	east.refuses("backup "+east.path(".backup"), "knows more")
	east.refuses("drain acc0", "1 target has not been read")
	for _, line := range []string{"list", "release --id job"} {
		if out := east.must(line); !strings.Contains(out, "1 target has not been read") {
			t.Errorf("%s: %s", line, out)
		}
	}
}

func TestAStackOfControllersTellsOfADomainThatItCannotSee(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east, west := r.collector("east", "", r.agent("gpu01", "host: true, "+acc0)), r.collector("west", "", r.agent("gpu09", "host: true, "+acc0))
	west.must("allocate --id job --host gpu09 --kind ai --count 1")
	west.kill()
	middle := r.launch("controller", "middle", fmt.Sprintf("domains: [{name: east, address: %q}, {name: west, address: %q}]", east.address, west.address))
	top := r.launch("controller", "top", fmt.Sprintf("domains: [{name: region, address: %q}]", middle.address))

	for _, controller := range []*process{middle, top} {
		controller.await(tally{"hosts": 1, "acc0 free": 4})
		for _, line := range []string{"release --id job", "drain gpu09/acc0", "allocate --id x --host gpu09 --kind ai"} {
			controller.refuses(line, "the pool of west is not known")
		}
		if out := controller.must("list"); !strings.Contains(out, "the pool of west is not known") {
			t.Errorf("list: %s", out)
		}
	}

	west.start()
	top.await(tally{"hosts": 2, "acc0 free": 7, "acc0 active gpu09": 1})
	top.must("release --id job")
	top.must("release --id job")
}

func TestACollectorThatIsStillReadingShowsNoEmptyPool(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	box := r.agent("box", acc0)
	if err := box.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	east := r.collector("east", "", box)

	out, err := east.try("admin", "list --timeout 2s")
	if told := out + fmt.Sprint(err); !strings.Contains(told, "is not known yet") && !strings.Contains(told, "has not been read") && !strings.Contains(told, "no complete answer") {
		t.Errorf("list: %s", told)
	}
	if err := box.cmd.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	east.await(tally{"acc0 free": 4})
}
