package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func rewrite(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Error(err)
	}
}

func TestReloadTakesOnlyAWholeFile(t *testing.T) {
	const (
		head = "domain: east\ntargets:\n"
		one  = head + "  - address: a:1\n"
		two  = one + "  - address: b:1\n"
	)
	for name, c := range map[string]struct {
		versions      []string // The file at the signal, and then every 0.7 s.
		want, wantLog string
	}{
		"empty":               {versions: []string{""}, wantLog: "is empty"},
		"cut before a key":    {versions: []string{"domain: east\n"}, wantLog: "ends before targets"},
		"cut after a key":     {versions: []string{head}, wantLog: "the value of targets"},
		"cut in a value":      {versions: []string{one + "  - address: b"}, wantLog: "middle of a line"},
		"still being written": {versions: []string{"", head, one, two}, want: two},
		"the last is removed": {versions: []string{one}, want: one},
		"all are removed":     {versions: []string{"domain: east\ntargets: []\n"}, want: "domain: east\ntargets: []\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log transcript
			applied, file := "", tempFile(t, "collector.yaml", c.versions[0])
			r := &reloader{
				settings: &settings.Source{File: file}, inForce: []byte(two), log: slog.New(slog.NewTextHandler(&log, nil)),
				apply: func(content []byte) error { applied = string(content); return nil },
			}
			go func() {
				for _, version := range c.versions[1:] {
					time.Sleep(700 * time.Millisecond)
					rewrite(t, file, version)
				}
			}()

			r.reload(t.Context())
			if applied != c.want || !strings.Contains(log.String(), c.wantLog) {
				t.Errorf("%s: took %q, and logged %s", name, applied, log.String())
			}
		})
	}
}

func TestRoleOutlivesAnEarlyHangUpAndAnEmptyFile(t *testing.T) {
	file := tempFile(t, "collector.yaml", "domain: east\n")
	role := exec.CommandContext(t.Context(), fixture.Binary(t), "collector", "--config", file)
	role.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	stderr, pipeErr := role.StderrPipe()
	if err := errors.Join(pipeErr, role.Start()); err != nil {
		t.Fatal(err)
	}

	// The trace tells when the libraries begin to be initialised.
	var log transcript
	lines, caught := bufio.NewReader(stderr), false
	for line := ""; !strings.HasPrefix(line, "init google.golang.org/protobuf/reflect/"); {
		var err error
		if line, err = lines.ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		caught = caught || strings.Contains(line, "/hangup ")
	}
	if err := role.Process.Signal(syscall.SIGHUP); err != nil || !caught {
		t.Errorf("SIGHUP is not caught before the libraries are initialised (%v)", err)
	}
	go func() { _, _ = io.Copy(&log, lines) }()
	logs := func(want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if !strings.Contains(log.String(), want) {
				return fmt.Errorf("no %q in the log", want)
			}
			return nil
		})
	}
	logs("collector started")

	rewrite(t, file, "")
	if err := role.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	logs("is empty")
	if err := errors.Join(role.Process.Signal(syscall.SIGTERM), role.Wait()); err != nil {
		t.Error(err)
	}
}

func TestHangUpEndsAClient(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this needs GNU env")
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()

	// env undoes a nohup that the tests may run under.
	client := exec.CommandContext(t.Context(), "env", "--default-signal=HUP", fixture.Binary(t), "topology", "--server", silent.Addr().String())
	if err := client.Start(); err != nil {
		t.Fatal(err)
	}
	connection, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()

	if err := errors.Join(client.Process.Signal(syscall.SIGHUP), client.Wait()); !strings.Contains(fmt.Sprint(err), "hangup") {
		t.Errorf("the client ended with %v", err)
	}
}
