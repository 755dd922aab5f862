package pool_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/testenv"
)

// awaitSame waits until the pool is, to the last entity ID, as it was.
func (p *process) awaitSame(want []entity) {
	p.Helper()
	testenv.Eventually(p, func() error {
		if diff := cmp.Diff(want, p.list().Entities); diff != "" {
			return fmt.Errorf("the entities differ:\n%s", diff)
		}
		return nil
	})
}

func TestAcknowledgedGrantsSurviveKill9(t *testing.T) {
	t.Parallel()
	east, box, gpu01, gpu02 := newRig(t).smallDomain(acc0)
	for i, victim := range []*process{east, box, gpu01} {
		east.must(fmt.Sprintf("allocate --id r%d --host gpu01 --kind ai --count 1", i))
		want := east.list().Entities
		victim.kill()
		victim.start()
		east.awaitSame(want)
	}
	want := east.list().Entities
	for _, p := range []*process{east, box, gpu01, gpu02} {
		p.kill()
	}
	east.start()
	east.expect(tally{"acc0 active gpu01 (stale)": 3}) // The ledger alone.
	for _, p := range []*process{box, gpu01, gpu02} {
		p.start()
	}
	east.awaitSame(want)

	box.kill()
	east.must("release --id r0 --no-wait")
	east.kill()
	east.start()
	box.start()
	east.await(tally{"hosts": 2, "acc0 active gpu01": 2, "acc0 free": 2})
}

func TestADamagedLedgerIsAnErrorUntilRestored(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id old --host gpu01 --kind ai --count 1")
	east.must("backup " + east.path(".backup"))
	for range 2 { // The agents come to know an epoch above the backup's.
		east.kill()
		east.start()
	}
	east.await(tally{"hosts": 2, "acc0 active gpu01": 1, "acc0 free": 3})
	east.must("allocate --id new --host gpu02 --kind ai --count 2")
	want, tokens := east.list().Entities, box.storedGrants()
	restore := []string{"pool", "restore", east.path(".backup"), "--config", east.path(".yaml")}
	if _, err := east.command(restore...); err == nil || !strings.Contains(err.Error(), "cannot lock") {
		t.Fatalf("restoring under a running collector: %v", err)
	}

	east.kill()
	ledger := east.path(".state/collector/ledger.db")
	east.write(ledger, strings.Repeat("damage", 10_000))
	if _, err := east.command("collector", "--config", east.path(".yaml")); err == nil || !strings.Contains(err.Error(), "ledger.db is damaged") {
		t.Fatalf("starting on a damaged ledger: %v", err)
	}
	if _, err := east.command(restore...); err != nil {
		t.Fatal(err)
	}
	east.start()
	east.awaitSame(want)
	if l := east.list(); len(l.Requests) != 2 || l.Requests[0].Origin != "operator" || l.Requests[1].Origin != "adopted" {
		t.Errorf("requests after the restore: %+v", l.Requests)
	}
	for name, stored := range box.storedGrants() {
		if stored == tokens[name] {
			t.Errorf("grant %s kept its token", name)
		}
	}
	east.must("allocate --id new --host gpu02 --kind ai --count 2")
	east.refuses("allocate --id more --host gpu01 --kind ai --count 2", "1 short")

	east.kill()
	if err := os.Remove(ledger); err != nil {
		t.Fatal(err)
	}
	east.start()
	east.awaitSame(want)
	east.must("release --id new")
	east.expect(tally{"hosts": 2, "acc0 active gpu01": 1, "acc0 free": 3})
}

func (p *process) storedGrants() map[string]string {
	dir, stored := p.path(".state/agent/pool/grants/"), map[string]string{}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		content, _ := os.ReadFile(dir + "/" + file.Name())
		stored[file.Name()] = string(content)
	}
	return stored
}

func TestAnAgentRefusesDamagedState(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 1")
	box.kill()
	for name := range box.storedGrants() {
		box.write(box.path(".state/agent/pool/grants/"+name), "{")
	}
	if _, err := box.command("agent", "--config", box.path(".yaml")); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Fatalf("starting on a damaged grant: %v", err)
	}
	east.await(tally{"hosts": 2, "acc0 active gpu01 (stale)": 1, "acc0 unavailable (stale)": 3})
}

func TestADeviceTakenOutOfTheSettingsIsNotForgotten(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 1")
	with := box.settings
	box.kill()
	box.settings = strings.Replace(with, acc0, "devices: []", 1)
	box.start()
	east.await(tally{"hosts": 2, "acc0 releasing gpu01": 1})
	box.kill()
	box.settings = with
	box.start()
	east.await(tally{"hosts": 2, "acc0 active gpu01": 1, "acc0 free": 3})
}

func TestADeviceThatLostItsStateIsNotSharedOutAgain(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 3")
	box.kill()
	if err := os.RemoveAll(box.path(".state")); err != nil {
		t.Fatal(err)
	}
	box.start()
	want := tally{"hosts": 2, "acc0 active gpu01 (stale)": 3, "acc0 quarantined": 3, "acc0 free": 1}
	east.await(want)
	east.kill()
	east.start()
	east.await(want)
	east.refuses("allocate --id b --host gpu02 --kind ai --count 2", "1 short")
	east.refuses("release --id a", "its agent has lost its state")
	east.must("release --id a --force")
	east.must("allocate --id b --host gpu02 --kind ai --count 4")
}

func TestAHostChangesItsDemandsOnSIGHUP(t *testing.T) {
	t.Parallel()
	east, _, gpu01, _ := newRig(t).smallDomain(acc0)
	gpu01.reload("host: true", "host: true, demands: [{id: own, kind: ai, count: 3}]")
	east.await(tally{"hosts": 2, "acc0 active gpu01": 3, "acc0 free": 1})
	gpu01.reload("count: 3", "count: 1")
	east.await(tally{"hosts": 2, "acc0 active gpu01": 1, "acc0 free": 3})
	gpu01.reload("host: true", "host: true, ports: [none0]")
	testenv.Eventually(t, func() error {
		if !strings.Contains(gpu01.log(), "only demands change") {
			return errors.New("the log does not ask for a restart")
		}
		return nil
	})
}

func TestACollectorChangesItsQuotasOnSIGHUP(t *testing.T) {
	t.Parallel()
	east, _, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 3")
	east.reload("pool: {", "pool: {quotas: [{kind: ai, limit: 1}], ")
	east.await(tally{"hosts": 2, "acc0 active gpu01": 1, "acc0 free": 3})
}
