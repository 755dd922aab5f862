package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rackvane/rackvane/client/api"
)

// rackvane runs a command line in this process.
func execute(t testing.TB, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	status = run(t.Context(), args, &out, &errs)
	return out.String(), errs.String(), status
}

// succeed returns what a command line prints, and fails the test if it fails.
func succeed(t testing.TB, args ...string) string {
	t.Helper()
	stdout, stderr, status := execute(t, args...)
	if status != 0 {
		t.Fatalf("rackvane %s: status %d: %s", strings.Join(args, " "), status, stderr)
	}
	return stdout
}

// decode returns what a command line prints with -o json.
func decode[T any](t testing.TB, args ...string) (decoded T) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, append(args, "-o", "json")...)), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

// refuse requires that a command line fails with one line that has each of the words.
func refuse(t testing.TB, args []string, words ...string) string {
	t.Helper()
	stdout, stderr, status := execute(t, args...)
	if status == 0 || stdout != "" || strings.Count(stderr, "\n") != 1 {
		t.Errorf("rackvane %s: status %d, output %q, errors %q", strings.Join(args, " "), status, stdout, stderr)
	}
	for _, word := range words {
		if !strings.Contains(stderr, word) {
			t.Errorf("rackvane %s: %q lacks %q", strings.Join(args, " "), stderr, word)
		}
	}
	return stderr
}

func TestARoleIsBuiltWithoutTheOtherCommands(t *testing.T) {
	for line, wantsAll := range map[string]bool{
		"agent --set lldp.mode=off": false, "--config collector.yaml collector": false,
		"": true, "help agent": true, "agnet": true, "show agent": true, "--server agent topology": true,
	} {
		if hasAll := len(rootCommand(strings.Fields(line)).Commands()) > len(roleCommands); hasAll != wantsAll {
			t.Errorf("for %q, all commands are built: %v", line, hasAll)
		}
	}
}

// A transcript collects what a command prints while it runs.
type transcript struct {
	mu      sync.Mutex
	printed strings.Builder
}

func (r *transcript) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.Write(p)
}

func (r *transcript) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.String()
}

// background runs a command line until the test ends.
func background(t testing.TB, args ...string) *transcript {
	ctx, cancel := context.WithCancel(context.Background())
	printed, status := new(transcript), make(chan int, 1)
	go func() { status <- run(ctx, args, printed, printed) }()
	t.Cleanup(func() {
		cancel()
		if <-status != 0 {
			t.Errorf("rackvane %s failed: %s", strings.Join(args, " "), printed)
		}
	})
	return printed
}

func tempFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMistakenCommandLines(t *testing.T) {
	refuse(t, []string{"topology"}, "--server HOST:PORT")
	refuse(t, []string{"topology", "-o", "xml"}, "use table or json")
	refuse(t, []string{"topology", "--sever", "x"}, "--sever", "topology --help")
	refuse(t, []string{"topolgy"}, `"topolgy"`, "did you mean topology?")
	refuse(t, []string{"pool", "quota", "set", "--limit", "-1"}, `"--limit" flag: give a whole number that is not negative;`)
	refuse(t, []string{"pool", "allocate", "--count", "two"}, `"--count" flag: give a whole number;`)
	refuse(t, []string{"pki", "--days", "99999"}, `"--days" flag: it is out of range;`)
	refuse(t, []string{"show"}, "an argument is missing", "'rackvane show NODE")
	refuse(t, []string{"pool", "release", "job7"}, `does not take "job7"`, "'rackvane pool release --id ID")
	refuse(t, []string{"maintenance", "start", "gpu01"}, `"for"`, "--for DURATION")
	refuse(t, []string{"export", "pdf", "--server", "x:1"}, `"pdf"`, "use one of")
	refuse(t, []string{"neighbors", "--pcap", tempFile(t, "notes.txt", "no capture at all")}, "notes.txt")
	refuse(t, []string{"neighbors", "--snmp", "127.0.0.1:1"}, "--community")
	refuse(t, []string{"neighbors", "--snmp", "::1"}, "no credentials for [::1]:161")
	refuse(t, []string{"neighbors", "--community", "lab"}, "--snmp")
}

func TestSilentServerTimesOut(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, watch := range []string{"--watch=false", "--watch"} {
		refuse(t, []string{"topology", "--server", silent.Addr().String(), "--timeout", "50ms", watch}, "raise --timeout")
	}
}

func TestModelCommands(t *testing.T) {
	if text := succeed(t, "mib", "--enterprise", "99999"); !strings.Contains(text, "{ enterprises 99999 }") || strings.Contains(text, "32473") {
		t.Error("the MIB is not under enterprise 99999")
	}
	dir := filepath.Join(t.TempDir(), "modules")
	succeed(t, "yang", dir)
	if module, err := os.ReadFile(filepath.Join(dir, "rackvane-compute.yang")); !bytes.HasPrefix(module, []byte("module rackvane-compute {")) {
		t.Errorf("got %.30q, %v", module, err)
	}
}

type lines []string

func (l lines) tabulate(p *page) {
	for _, line := range l {
		p.row(line, "")
		p.linef("%s", line)
	}
}

func TestPagesSendNoEscapeSequence(t *testing.T) {
	shown := tableOf(lines{"\x1b]0;x\a\tb\xff"})
	if want := "\ufffd]0;x\ufffd b\ufffd  -\n\ufffd]0;x\ufffd b\ufffd\n"; string(shown) != want {
		t.Errorf("got %q", shown)
	}
}

func TestAGroupThatNamesTwoLevelsIsShownOnce(t *testing.T) {
	if got := placeInTree("host", api.Position{Groups: []string{"leaf1", "spine1", "spine1"}}); got != "host; in leaf1 < spine1" {
		t.Errorf("got %q", got)
	}
}
