package dashboard

import (
	"fmt"
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func found(kind string, severity yang.Severity, subject, domain string) *yang.TopologyFinding {
	return &yang.TopologyFinding{
		Id: &subject, Kind: &kind, Severity: severity, Subject: &subject, Domain: &domain,
		Evidence: new("what was seen"), Remedy: new("What to do."),
	}
}

func TestThePageJudgesNothingForItself(t *testing.T) {
	d := New("collector", "east", storeOf(busyNIC,
		&yang.TopologyTarget{Address: new("a:1"), State: yang.TargetStateFailed},
		&yang.TopologyNode{Id: new("gpu2"), State: yang.ComputeStateFault},
	))
	expect(t, d, "", "body", "Needs attention Nothing is wrong.", "Critical 0 Warnings 0", "!Muted")
}

func TestNoFindingsYetIsNotHealth(t *testing.T) {
	store := storeOf()
	store.Update(func(txn *mib.Txn) { txn.Delete(&yang.TopologyHealth{}) })
	for _, address := range []string{"", "?tab=findings", "?node=gpu1"} {
		expect(t, New("collector", "east", store), address, "body", "Findings not known", "Not known: ", "!Nothing is wrong", "!Critical 0")
	}
}

func TestFindingsAreFiltered(t *testing.T) {
	quiet := found("fault", yang.SeverityCritical, "gpu3", "west")
	quiet.Muted = new(true)
	d := New("controller", "", storeOf(quiet, found("fault", yang.SeverityCritical, "gpu1", "east"), found("flapping", yang.SeverityWarning, "gpu2", "west")))

	expect(t, d, "", "title", "(2) controller")
	expect(t, d, "", "aside", "attention critical fault gpu1", "gpu1 what was seen · since", "What to do. warning flapping gpu2", "!gpu3", "List all 3 findings")
	expect(t, d, "?tab=findings", "main", "All critical 1 muted 1 warning 1", "All fault 2 flapping 1", "All east 1 west 2", "muted fault gpu3")
	expect(t, d, "?tab=findings&severity=muted", "main", "gpu3", "!gpu1", "!gpu2")
	expect(t, d, "?tab=findings&kind=fault&domain=WEST", "main", "gpu3", "!gpu1", "!gpu2")
	expect(t, d, "?tab=findings&kind=lost-cable", "main", "lost-cable 0", "None passes the filter.", "!Nothing is wrong")
	expect(t, d, "?q=flapping", "aside", "1 finding warning flapping gpu2")
}

func TestEachOfAFloodOfFindingsCanBeListed(t *testing.T) {
	store := storeOf(found("flapping", yang.SeverityWarning, "leaf1", ""))
	for i := range 249 {
		put(store, found("lost-cable", yang.SeverityCritical, fmt.Sprintf("gpu%d:eth0", i+1), ""))
	}
	d := New("collector", "east", store)

	expect(t, d, "", "aside", "gpu3:eth0", "!gpu4:eth0", "flapping leaf1", "List all 250 findings")
	expect(t, d, "?tab=findings", "main", "gpu1:eth0", "gpu100:eth0", "!gpu101:eth0", "1 to 100 of 250 Next", "!Previous")
	expect(t, d, "?tab=findings&skip=100", "main", "gpu101:eth0", "gpu200:eth0", "Previous Next")
	for _, skip := range []string{"200", "9000"} {
		expect(t, d, "?tab=findings&skip="+skip, "main", "gpu249:eth0", "201 to 250 of 250", "!Next")
	}
}

func TestAnEffectLeadsToItsCauseAndBack(t *testing.T) {
	cause := found("failed-target", yang.SeverityCritical, "west", "west")
	cause.Evidence, cause.Hides, cause.Effects = new("connection refused"), new(uint32(1)), new("1 stale")
	d := New("controller", "", storeOf(cause,
		&yang.TopologyNode{Id: new("gpu1"), Name: new("gpu1"), Stale: new(true)},
		&yang.TopologyEffect{Id: new("e"), Kind: new("stale"), Subject: new("gpu1"), Node: new("gpu1"), Cause: cause.Id},
	))

	expect(t, d, "", "aside", "It explains 1 stale", "!gpu1")
	expect(t, d, "?node=gpu1", "aside", "warning stale gpu1", "Because of failed-target west : connection refused What to do.")
	expect(t, d, "?tab=findings&cause=west", "main", "Cause critical failed-target west", "Its effects", "warning stale gpu1")
	expect(t, d, "?tab=findings&cause=mended", "main", "no longer found")
}

func TestWhatIsLostStaysOnThePage(t *testing.T) {
	d := New("collector", "east", storeOf(
		&yang.TopologyLostNode{Id: new("gpu2"), Name: new("gpu2")},
		&yang.TopologyLostLink{Id: new("l"), ANode: new("gpu2"), APort: new("eth0"), BNode: new("leaf1"), BPort: new("swp9")},
	))
	expect(t, d, "?node=gpu2", "aside", "gpu2 lost", "eth0 leaf1 swp9 lost", "!stale")
	expect(t, d, "?q=lost", "aside", "1 node gpu2")
}
