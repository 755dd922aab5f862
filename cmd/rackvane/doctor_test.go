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
		{file: "node.yaml", content: "lldp: {mode: off}", argument: "", role: "agent", broken: 0},
		{file: "node.yaml", content: "lldp: {mode: off, hold: 1}\nlog: {level: loud}", argument: "", role: "agent", broken: 2},
		{file: "east.yaml", content: "domain: east", argument: "", role: "collector", broken: 0},
		{file: "east.yaml", content: "targets: [{address: a}, {address: b}]", argument: "", role: "collector", broken: 2},
		{file: "top.yaml", content: "domains: [{address: a}]", argument: "", role: "controller", broken: 2},
		{file: "controller.yaml", content: "", argument: "", role: "controller", broken: 0},
		{file: "east.yaml", content: "domain: east", argument: "controller", role: "controller", broken: 0},
		{file: "mine.yaml", content: "username: me", argument: "", role: "client", broken: 1},
		{file: "node.yaml", content: "lldb: {}", argument: "", role: "", broken: 1},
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
