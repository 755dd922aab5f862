package pool_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// In testdata/v1, commit acc3e35 has given gpu01 both disks of a drained device
// under a lease, and gpu02 waits for one.
func TestStateOfFormatVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"ledger", "backup"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.check(os.CopyFS(r.dir, os.DirFS("testdata/v1")))
			r.write(filepath.Join(r.dir, "d0"), "gpu01")
			r.write(filepath.Join(r.dir, "d1"), "gpu01")
			if source == "backup" {
				state := filepath.Join(r.dir, "east.state")
				r.check(os.RemoveAll(state))
				r.write(filepath.Join(r.dir, "east.yaml"), "domain: east\n")
				_, err := r.command("pool", "restore", filepath.Join(r.dir, "east.backup"), "--config", filepath.Join(r.dir, "east.yaml"))
				r.check(err)
			}

			p := r.diskPool("")
			p.awaitReason("active", "its device is drained")
			p.disksHold("gpu01")
			var requests []string
			for _, request := range p.east.list().Requests {
				requests = append(requests, request.ID+" "+request.State+" "+request.Origin)
			}
			if diff := cmp.Diff([]string{"job active operator", "waits waiting operator"}, requests); diff != "" {
				t.Error(diff)
			}
			if audit := p.east.must("audit --id job"); strings.Count(audit, "reserve") != 2 {
				t.Errorf("the audit trail is\n%s", audit)
			}
			p.east.must("allocate --id job --host gpu01 --kind storage --count 2 --lease 500000h")

			p.east.must("release --id job")
			p.disksHold("")
			p.east.must("drain ssd0 --undo")
			p.east.must("allocate --id waits --host gpu02 --kind storage --count 1")
		})
	}
}
