package dashboard

import (
	"testing"

	"github.com/rackvane/rackvane/yang"
)

func TestAHostListIsDiagnosed(t *testing.T) {
	d := New("collector", "east", storeOf(
		&yang.TopologyAssignment{Id: new("0000000000000001"), Name: new("gpu1"), Node: new("gpu1"), Job: new("4711")},
		&yang.TopologyFinding{
			Id: new("0000000000000002"), Kind: new("fault"), Severity: yang.SeverityCritical,
			Subject: new("gpu10"), Evidence: new("<b>ECC</b>"), Node: new("gpu10"), Own: new(true),
		},
	))

	expect(t, d, "?q=gpu[1,10]", "aside", "1 suspect gpu10 gpu10: <b>ECC</b> fault", "2 hosts", "Not seen")
	expect(t, d, "?q=job+4711", "aside", "0 suspects", "1 host")
	expect(t, d, "?q=diagnose+gpu7", "aside", "Diagnosis", "gpu7", "!suspect")
	expect(t, d, "?q=gpu1", "aside", "2 nodes", "!Diagnosis")
}
