package slurm

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

const slurmConf = `ClusterName=test
SlurmctldHost=%s(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
StateSaveLocation=%[2]s
SlurmctldPidFile=%[2]s/pid
SlurmdTimeout=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
GresTypes=gpu
TopologyPlugin=topology/tree
NodeName=%[3]s NodeAddr=127.0.[1-%[4]d].[1-%[5]d] CPUs=8 Gres=gpu:h100:8 State=IDLE
PartitionName=all Nodes=ALL Default=YES
PartitionName=hidden Nodes=ALL Hidden=YES
`

// A rig is a real slurmctld, and an adapter whose rounds the test makes on a clock of its own.
type rig struct {
	*testing.T
	dir   string
	issue func(name string, hosts ...string) rackvane.TLS

	server, admin *client.Client
	adapter       *adapter.Adapter
	now           time.Time
}

// newRig returns nil outside the test's own network namespace. The nodes number subnets times each.
func newRig(t *testing.T, nodes string, subnets, each int) *rig {
	slurmctld, scontrol := testenv.Program(t, "slurmctld"), testenv.Program(t, "scontrol")
	if !netns.EnterAsRoot(t) {
		return nil
	}

	r := &rig{T: t, dir: t.TempDir(), issue: fixture.Certificates(t), now: time.Now()}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	r.save("slurm.conf", fmt.Sprintf(slurmConf, host, r.dir, nodes, subnets, each))
	r.save("topology.conf", "SwitchName=by-hand Nodes="+nodes+"\n")
	r.save("scontrol", fmt.Sprintf("#!/bin/sh\ncase $1 in update|reconfigure) echo \"$*\" >>%s/writes; esac\nexec %s \"$@\"\n", r.dir, scontrol))
	t.Setenv("SLURM_CONF", filepath.Join(r.dir, "slurm.conf"))
	t.Setenv("PATH", r.dir+":"+os.Getenv("PATH"))
	t.Setenv("SQUEUE_USERS", "nobody") // As a person's profile might.

	here := netns.Current(t)
	here.AddAddress("lo", "127.0.0.2/32") // Without a second address, getaddrinfo finds none.
	daemon := here.Start(slurmctld, "-D", "-c", "-i")
	t.Cleanup(daemon.Kill)
	testenv.Eventually(t, func() error {
		if !strings.Contains(daemon.Output(), "Running as primary") {
			return errors.New(daemon.Output())
		}
		return nil
	})
	return r
}

func (r *rig) save(name, content string) {
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o700); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(content)
}

func (r *rig) serving() rackvane.Common {
	return rackvane.Common{
		StateDir: r.TempDir(), TLS: r.issue("admin"), GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: slog.New(slog.DiscardHandler),
		Users: []rackvane.User{{Name: "admin", Role: "admin"}, {Name: "slurm", Role: "scheduler"}},
	}
}

func (r *rig) dial(address, user string) *client.Client {
	identity := r.issue(user)
	c, err := client.New(client.Config{Server: address, CA: identity.CA, Cert: identity.Cert, Key: identity.Key})
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { c.Close() })
	return c
}

func (r *rig) adapt(address string, cluster *Cluster) {
	r.server, r.admin = r.dial(address, "slurm"), r.dial(address, "admin")
	r.adapter = adapter.New(r.server, cluster, adapter.Config{Name: "slurm", Act: true, Log: slog.New(slog.DiscardHandler)})
}

func (r *rig) slurm(program string, args ...string) string {
	r.Helper()
	output, err := run(r.Context(), program, args...)
	if err != nil {
		r.Fatal(err)
	}
	return output
}

// round makes one, late enough for whatever the last one saw to have lasted.
func (r *rig) round() error {
	r.now = r.now.Add(adapter.Patience)
	return r.adapter.Round(r.Context(), r.now)
}

// until makes rounds until a text has a part.
func (r *rig) until(part string, text func() string) {
	r.Helper()
	testenv.Eventually(r, func() error {
		if err := r.round(); err != nil {
			return err
		}
		if got := text(); !strings.Contains(got, part) {
			return fmt.Errorf("%q lacks %q", got, part)
		}
		return nil
	})
}

// wantWrites makes three rounds, and compares all that was written to Slurm since its last call.
func (r *rig) wantWrites(want string) {
	r.Helper()
	for range 3 {
		if err := r.round(); err != nil {
			r.Fatal(err)
		}
	}

	if got := r.read("writes"); got != want {
		r.Fatalf("wrote %q, want %q", got, want)
	}
	r.save("writes", "")
}

// drains returns those that Slurm has, between brackets.
func (r *rig) drains() string {
	return fmt.Sprint(strings.Split(strings.TrimSpace(r.slurm("sinfo", "-h", "-N", "-p", "all", "-t", "drain", "-o", "%N %E")), "\n"))
}

// shown returns what a server says to a question, or its error.
func shown[A any](r *rig, server *client.Client, question api.Question[A]) func() string {
	return func() string {
		answer, err := client.Ask(r.Context(), server, question)
		return fmt.Sprintf("%+v %v", answer, err)
	}
}
