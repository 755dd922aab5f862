package infiniband

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestOnlyErrorsThatRiseAreCounted(t *testing.T) {
	subnet := small()
	swept := newSubnet("ib").read(t, subnet.Full()).last
	port := fmt.Sprintf("   GUID %#x port 1: ", subnet.Find("gpu001 mlx5_0").PortGUID())

	var errors tally
	now := time.Unix(0, 0)
	for _, step := range []struct {
		why, counters string
		partial       bool
		after         time.Duration
		want          string
	}{
		{why: "old errors", counters: "[SymbolErrorCounter == 500] [PortXmitWait == 9]", want: "0 0 "},
		{why: "no answer", partial: true, want: "0 0 "},
		{why: "a rise", counters: "[SymbolErrorCounter == 530] [LinkDownedCounter == 2]", want: "30 4 "},
		{why: "a rest", counters: "[SymbolErrorCounter == 530] [LinkDownedCounter == 2]", after: time.Hour, want: "0 0 "},
		{why: "cleared, and new errors", counters: "[SymbolErrorCounter == 12]", want: "12 0 "},
		{why: "cleared", counters: "[PortXmitWait == 9]"},
		{why: "from none to all", counters: "[PortRcvErrors == 65535 (63.999K)]", want: "65535 0 PortRcvErrors"},
	} {
		read, err := parseCounters(strings.NewReader(port + step.counters + "\n## Summary: 1 nodes checked"))
		if err != nil {
			t.Fatal(err)
		}
		read.whole, now = !step.partial, now.Add(time.Minute+step.after)

		var got string
		for _, row := range errors.take(now, read, swept) {
			got += fmt.Sprint(row.GetErrors(), row.GetCarrierChanges(), " ", row.GetSaturated())
		}
		if got != step.want {
			t.Errorf("%s: got %q, want %q", step.why, got, step.want)
		}
	}
}
