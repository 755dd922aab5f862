package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/cmd/internal/doctor"
)

func TestDoctorTellsTheRole(t *testing.T) {
	for _, c := range []struct {
		file, content, argument, role string
		broken                        int
	}{
		{"node.yaml", "lldp: {mode: off}", "", "agent", 0},
		{"node.yaml", "lldp: {mode: off, hold: 1}\nlog: {level: loud}", "", "agent", 2},
		{"east.yaml", "domain: east", "", "collector", 0},
		{"east.yaml", "targets: [{address: a}, {address: b}]", "", "collector", 2},
		{"top.yaml", "domains: [{address: a}]", "", "controller", 2},
		{"controller.yaml", "", "", "controller", 0},
		{"east.yaml", "domain: east", "controller", "controller", 0},
		{"mine.yaml", "username: me", "", "client", 1},
		{"node.yaml", "lldb: {}", "", "", 1},
	} {
		args := append([]string{"doctor", "-o", "json", "--config", tempFile(t, c.file, c.content)}, strings.Fields(c.argument)...)
		stdout, stderr, status := execute(t, args...)
		var got diagnosis
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Role != c.role || got.count(doctor.Broken) != c.broken || status != min(c.broken, 1) {
			t.Errorf("%s with %q: status %d, %v\n%s%s", c.file, c.content, status, err, stdout, stderr)
		}
	}
	refuse(t, []string{"doctor", "nurse"}, "nurse")
}

func TestDoctorSaysHowToMend(t *testing.T) {
	stdout, _, _ := execute(t, "doctor", "--config", tempFile(t, "collector.yaml", "forget-after: -1s"))
	if !strings.Contains(stdout, "to mend: give a duration such as 1h") || !strings.HasSuffix(stdout, "collector: 1 broken, 1 warning\n") {
		t.Errorf("got\n%s", stdout)
	}
}

func TestVersion(t *testing.T) {
	version = "v1.2.3"
	defer func() { version = "" }()
	if got := decode[buildVersion](t, "version"); got.Version != "v1.2.3" || !strings.HasPrefix(succeed(t, "version"), "rackvane v1.2.3 (go") {
		t.Errorf("got %v", got)
	}
}
