package pool_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "vendor" {
		m.Run()
		return
	}
	if err := vendorProgram(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// vendorProgram is an exec back end whose disks are the files d0 and d1 in a
// folder, so that a wipe or a leak shows in their bytes.
func vendorProgram(dir string) error {
	var in struct {
		Operation, Entity, GUID, Handle string
		Generation                      uint64
	}
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return err
	}

	disk, grant := filepath.Join(dir, in.Entity), filepath.Join(dir, fmt.Sprintf("%s.%d", in.GUID, in.Generation))
	out := map[string]any{"version": 1, "cuts-off": true, "handle": disk, "local": in.Handle}
	var err error
	switch in.Operation {
	case "enumerate":
		if _, absent := os.Stat(filepath.Join(dir, "busy")); absent == nil {
			return errors.New("the management port is busy")
		}
		out["entities"] = []map[string]string{{"name": "d0"}, {"name": "d1"}}
	case "grant":
		err = os.WriteFile(grant, nil, 0o600)
	case "revoke":
		if _, unknown := os.Stat(grant); unknown == nil {
			err = os.WriteFile(disk, nil, 0o600)
		}
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(out))
}

// A diskPool is a lender of the vendor's disks, two hosts and their collector.
type diskPool struct {
	*rig
	east, box, gpu01 *process
}

func newDiskPool(t *testing.T) *diskPool { return newRig(t).diskPool("") }

func (r *rig) diskPool(demands string) *diskPool {
	r.Helper()
	self, err := os.Executable()
	r.check(err)
	program := fmt.Sprintf("{name: acme, command: [%q, vendor, %q]}", self, r.dir)
	host := "host: true, attach: {programs: [" + program + "]}"

	p := &diskPool{rig: r}
	p.box = r.agent("box", "devices: [{name: ssd0, backend: exec, kind: storage, program: "+program+"}]")
	p.gpu01 = r.agent("gpu01", host+demands)
	p.east = r.collector("east", "", p.box, p.gpu01, r.agent("gpu02", host))
	testenv.Eventually(r, func() error {
		if l := p.east.list(); len(l.Entities) != 2 || l.tally()["hosts"] != 2 {
			return fmt.Errorf("the pool is %+v", l)
		}
		return nil
	})
	return p
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// fill has a host take both disks, and write its name on them.
func (p *diskPool) fill(id, host string) {
	p.Helper()
	p.east.must("allocate --kind storage --count 2 --queue --id " + id + " --host " + host)
	p.write(filepath.Join(p.dir, "d0"), host)
	p.write(filepath.Join(p.dir, "d1"), host)
}

func (p *diskPool) disksHold(want string) {
	p.Helper()
	for _, disk := range []string{"d0", "d1"} {
		if got, err := os.ReadFile(filepath.Join(p.dir, disk)); err != nil || string(got) != want {
			p.Fatalf("%s holds %q (%v), want %q", disk, got, err, want)
		}
	}
}

// awaitReason waits for two entities in a state, whose reason has a phrase or, with none, is empty.
func (p *diskPool) awaitReason(state, phrase string) {
	p.Helper()
	testenv.Eventually(p, func() error {
		l := p.east.list()
		matching := slices.DeleteFunc(slices.Clone(l.Entities), func(e entity) bool {
			return e.State != state || !strings.Contains(e.Reason, phrase) || (phrase == "" && e.Reason != "")
		})
		if len(matching) != 2 {
			return fmt.Errorf("want two that are %s (%s) among %+v", state, phrase, l.Entities)
		}
		return nil
	})
}

// handsOnWiped checks that the next holder of both disks finds them empty.
func (p *diskPool) handsOnWiped() {
	p.Helper()
	p.east.must("allocate --id next --host gpu02 --kind storage --count 2 --queue")
	p.disksHold("")
}

func (p *process) restartWith(old, with string) {
	p.Helper()
	p.kill()
	p.settings = strings.Replace(p.settings, old, with, 1)
	p.start()
}

func (p *process) copyState(to string) {
	p.Helper()
	p.check(os.CopyFS(p.path(to), os.DirFS(p.path(".state"))))
}

// putBack replaces a stopped process's state folder with a copy, or with none.
func (p *process) putBack(from string) {
	p.Helper()
	p.check(os.RemoveAll(p.path(".state")))
	if from != "" {
		p.check(os.Rename(p.path(from), p.path(".state")))
	}
}

func TestAFailingCheckLeavesTheData(t *testing.T) {
	t.Parallel()
	p := newDiskPool(t)
	p.fill("job", "gpu01")

	p.write(filepath.Join(p.dir, "busy"), "")
	p.awaitReason("active", "the management port is busy")
	p.check(os.Remove(filepath.Join(p.dir, "busy")))
	p.awaitReason("active", "")
	p.disksHold("gpu01")
}

func TestAStartWithoutTheDemandLeavesTheData(t *testing.T) {
	t.Parallel()
	const demands = ", demands: [{id: own, kind: storage, count: 2}]"
	p := newRig(t).diskPool(demands)
	p.awaitReason("active", "")
	p.write(filepath.Join(p.dir, "d0"), "gpu01")
	p.write(filepath.Join(p.dir, "d1"), "gpu01")

	p.gpu01.restartWith(demands, "")
	p.awaitReason("active", "the host no longer asks for it")
	p.disksHold("gpu01")

	p.east.must("release --id " + p.east.list().Requests[0].ID)
	p.handsOnWiped()
}

func TestARenamedDeviceIsNotHandedOnUnwiped(t *testing.T) {
	t.Parallel()
	p := newDiskPool(t)
	p.fill("job", "gpu01")

	p.box.restartWith("ssd0", "ssd1")
	p.awaitReason("quarantined", "request job may have it as box/ssd0/")
	p.disksHold("gpu01")

	p.east.must("release --id job --force")
	p.disksHold("")
	p.handsOnWiped()
}

func TestABackupKnowsTheDisksOfALenderThatLostItsStateAndName(t *testing.T) {
	t.Parallel()
	p := newDiskPool(t)
	p.fill("job", "gpu01")
	p.east.must("backup " + p.east.path(".backup"))

	p.east.kill()
	p.box.kill()
	p.box.putBack("")
	p.box.restartWith("name: box", "name: box.example.net")
	_, err := p.command("pool", "restore", p.east.path(".backup"), "--config", p.east.path(".yaml"))
	p.check(err)
	p.east.start()
	p.awaitReason("quarantined", "request job may have it")

	p.east.must("release --id job --force")
	p.handsOnWiped()
}

func TestAnOlderStateFolder(t *testing.T) {
	t.Parallel()
	t.Run("skips no wipe", func(t *testing.T) {
		t.Parallel()
		p := newDiskPool(t)
		p.box.copyState(".old")
		p.fill("job", "gpu01")

		p.box.kill()
		p.east.must("release --id job --no-wait")
		p.box.putBack(".old")
		p.box.start()
		p.handsOnWiped()
	})

	t.Run("wipes no later holder", func(t *testing.T) {
		t.Parallel()
		p := newDiskPool(t)
		p.fill("first", "gpu02")
		p.box.copyState(".old")
		p.east.must("release --id first")
		p.fill("job", "gpu01")

		p.box.kill()
		p.awaitReason("active", "unreachable")
		p.box.putBack(".old")
		p.box.start()
		p.awaitReason("active", "")
		p.disksHold("gpu01")

		p.east.must("release --id job")
		p.handsOnWiped()
	})
}
