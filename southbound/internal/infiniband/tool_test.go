package infiniband

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheCountersAreReadInTheWayOfTheSweep(t *testing.T) {
	for sweeps, want := range map[string]string{
		"ibnetdiscover": "ibqueryerrors --skip-sl",
		"ssh -C head sudo /usr/sbin/ibnetdiscover -p -C mlx5_1 --Port=2 -f": "ssh -C head sudo /usr/sbin/ibqueryerrors --skip-sl -C mlx5_1 --Port=2",
		"my-sweep": "",
	} {
		if got := strings.Join(tool(strings.Fields(sweeps)).errorsTool(), " "); got != want {
			t.Errorf("%s: got %q", sweeps, got)
		}
	}
}

func TestWhatACommandSaysAndHowItEndsCount(t *testing.T) {
	dump := filepath.Join(t.TempDir(), "dump")
	if err := os.WriteFile(dump, []byte(small().Full()), 0o600); err != nil {
		t.Fatal(err)
	}

	for script, want := range map[string]string{
		`echo "Welcome to head" >&2; cat $0`:         "whole",
		`cat $0; echo "ibwarn: [7] no reply" >&2`:    "partial: ibwarn: no reply",
		`cat $0; exit 3`:                             "partial: sh: exit status 3",
		`echo "a password is required" >&2; exit 1`:  "failed: sh: exit status 1: a password is required",
		`exec >&-; sleep 0.1; echo late >&2; exit 4`: "failed: sh: exit status 4: late",
		`true`:               "failed: sh: it is empty",
		`exec cat /dev/zero`: "failed: sh: line 1 is longer than 64 KiB",
	} {
		got := "whole"
		if s, err := (&command{tool: tool{"sh", "-c", script, dump}}).next(t.Context()); err != nil {
			got = "failed: " + err.Error()
		} else if s.partial() {
			got = "partial: " + s.complaints.first
		}

		if got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}

	if _, _, err := run(t.Context(), tool{"sleep", "60"}, time.Millisecond, parse); err == nil || !strings.Contains(err.Error(), "has not ended") {
		t.Errorf("got %v", err)
	}
}
