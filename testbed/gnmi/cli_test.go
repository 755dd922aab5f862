package gnmi_test

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

func TestGNMICLI(t *testing.T) {
	t.Parallel()
	built, err := exec.Command("go", "tool", "-n", "gnmi_cli").Output()
	if err != nil {
		testenv.Missing(t, "go tool gnmi_cli: %v", err)
	}
	r := newRig(t, withPort)
	files := r.issue("admin")
	const (
		ports = `elem{name:"compute"} elem{name:"port"}`
		offer = `path{elem{name:"compute"} elem{name:"config"} elem{name:"offer"}}`
		leaf  = "compute/port/1/name, eth0"
	)
	stream := func(schedule string) []string {
		return []string{"-dt", "single", "-proto", "subscribe{prefix{} encoding:PROTO subscription{path{" + ports + ` elem{name:"name"}} ` + schedule + "}}"}
	}
	for _, tt := range []struct {
		args  []string
		want  string
		times int
	}{
		{args: []string{"-capabilities"}, want: `"rackvane-compute"`, times: 1},
		{args: []string{"-set", "-proto", "update{" + offer + " val{bool_val:true}}"}, want: "UPDATE", times: 1},
		{args: []string{"-get", "-proto", offer + " encoding:JSON_IETF"}, want: `"true"`, times: 1},
		{args: []string{"-qt", "once", "-q", "/compute/port[index=1]/name"}, want: "eth0", times: 1},
		{args: []string{"-qt", "polling", "-pi", "10ms", "-c", "3", "-q", "/compute/port/name"}, want: "eth0", times: 3},
		{args: stream("mode:TARGET_DEFINED"), want: leaf, times: 1},
		{args: stream("mode:ON_CHANGE heartbeat_interval:50000000"), want: leaf, times: 3},
		{args: stream("mode:SAMPLE sample_interval:50000000"), want: leaf, times: 3},
	} {
		args := append([]string{"-logtostderr", "-a", r.address(), "-ca_crt", files.CA, "-client_crt", files.Cert, "-client_key", files.Key}, tt.args...)
		awaitOutput(t, exec.CommandContext(patient(t), strings.TrimSpace(string(built)), args...), tt.want, tt.times)
	}
}

// awaitOutput runs a command, which may never end, until it has printed a text so many times.
func awaitOutput(t *testing.T, command *exec.Cmd, want string, times int) {
	t.Helper()
	output, err := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var printed string
	for lines := bufio.NewScanner(output); strings.Count(printed, want) < times && lines.Scan(); {
		printed += lines.Text() + "\n"
	}
	_ = command.Process.Kill()
	_ = command.Wait()
	if strings.Count(printed, want) < times {
		t.Errorf("%s: want %d of %s in:\n%s", command, times, want, printed)
	}
}
