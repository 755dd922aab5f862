package backend

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/text"
)

func simulatedRig(t *testing.T) *rig {
	return newRig(t, DeviceConfig{Backend: "simulated", Kind: "ai", Entities: 2, Size: "80GiB", Model: "X"})
}

// users returns the hosts that can use entity 0 now, sorted.
func (r *rig) users() (hosts []string) {
	for c := range r.env.Fabric.device("agent", "dev0").slot("0").channels {
		hosts = append(hosts, c.host)
	}
	slices.Sort(hosts)
	return hosts
}

func TestSimulatedContract(t *testing.T) {
	r := simulatedRig(t)
	if got := r.enumerate(); !got.Simulated || got.SameMachine || got.Entities[1] != (Entity{Name: "1", Kind: "ai", Size: 80 << 30, Model: "X", Identity: text.Digest("simulated", "dev0", "1")}) {
		t.Errorf("got %+v", got)
	}
	r.testContract("0", func(string) bool { return len(r.users()) > 0 })
}

func TestSimulatedCutOff(t *testing.T) {
	for noCutOff, want := range map[bool][]string{false: {"host2"}, true: {"host1", "host2"}} {
		r := simulatedRig(t)
		r.device.NoCutOff = noCutOff
		r.attach(r.grant(r.newGrant("0", 1)))
		r.revoke(r.newGrant("0", 1))
		r.attach(r.grant(r.newGrant("0", 2)))
		if !slices.Equal(r.users(), want) || r.enumerate().CutsOff == noCutOff {
			t.Errorf("no-cut-off %v: users %v, want %v", noCutOff, r.users(), want)
		}
	}
}

func TestSimulatedHostInAnotherProcess(t *testing.T) {
	a := simulatedRig(t).grant(Grant{Entity: "0", GUID: "g", Generation: 1, Host: "h", Token: "secret"})
	elsewhere := simulatedRig(t)
	elsewhere.attach(a)
	a.Token = "guess"
	elsewhere.wantRefused(a)
}

func TestSimulatedFaults(t *testing.T) {
	r := simulatedRig(t)
	r.device.FaultFile = filepath.Join(t.TempDir(), "faults")
	must(t, os.WriteFile(r.device.FaultFile, []byte("\ufeff1  ECC errors\r\n\r\n0 too hot"), 0o600))
	if got := r.enumerate().Entities; got[0].Fault != "too hot" || got[1].Fault != "ECC errors" {
		t.Errorf("got %+v", got)
	}
	_, err := r.deviceSide().Grant(t.Context(), r.newGrant("0", 1))
	wantError(t, err, "too hot")

	must(t, os.WriteFile(r.device.FaultFile, []byte("* no power"), 0o600))
	_, err = r.deviceSide().Enumerate(t.Context())
	wantError(t, err, "no power")

	must(t, os.Remove(r.device.FaultFile))
	r.grant(r.newGrant("0", 1))
}
