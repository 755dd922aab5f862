// Package slurm is the adapter for Slurm. It runs sinfo, squeue and scontrol from PATH,
// and so needs no library, and follows whatever authentication the site has.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/internal/text"
)

// A Cluster is the one that Slurm's commands reach from here. It is an adapter.Scheduler.
type Cluster struct {
	// Topology, if set, is kept current.
	Topology *Topology

	names []string // Of the nodes, when they were last read.
}

// CheckCommands fails if one of Slurm's commands is not installed.
func CheckCommands() error {
	for _, program := range []string{"sinfo", "squeue", "scontrol"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; install Slurm's client commands, or add their folder to PATH", err)
		}
	}
	return nil
}

// Nodes implements adapter.Scheduler.
func (c *Cluster) Nodes(ctx context.Context) ([]adapter.Node, error) {
	nodes, err := readNodes(ctx)
	if err != nil {
		return nil, err
	}
	jobs, err := readJobs(ctx)
	if err != nil {
		return nil, err
	}

	all := make([]adapter.Node, len(nodes))
	c.names = make([]string, len(nodes))
	for i, n := range nodes {
		n.Jobs = n.share(jobs[n.Name])
		all[i], c.names[i] = n.Node, n.Name
	}
	return all, nil
}

// TakeOut implements adapter.Scheduler. Running jobs go on.
func (*Cluster) TakeOut(ctx context.Context, name, reason string) error {
	return update(ctx, name, func(n node) bool { return n.Closed == "" || n.Mark != "" }, "State=DRAIN", "Reason="+reason)
}

// PutBack implements adapter.Scheduler. Unlike RESUME, UNDRAIN leaves a node down that is down.
func (*Cluster) PutBack(ctx context.Context, name string) error {
	return update(ctx, name, func(n node) bool { return n.Mark != "" }, "State=UNDRAIN")
}

// update looks at a node once more just before it writes, since Slurm has no conditional write.
func update(ctx context.Context, name string, mayWrite func(node) bool, settings ...string) error {
	nodes, err := readNodes(ctx, "--nodes="+name)
	if err != nil {
		return err
	}
	if len(nodes) != 1 || !mayWrite(nodes[0]) {
		return errors.New("someone else has just changed it")
	}

	_, err = run(ctx, "scontrol", append([]string{"update", "NodeName=" + name}, settings...)...)
	return err
}

// run returns a command's output. It leaves out the variables with which people narrow
// or reshape what the commands print.
func run(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SINFO_") || strings.HasPrefix(variable, "SQUEUE_") || strings.HasPrefix(variable, "SCONTROL_")
	})

	if err := cmd.Run(); err != nil {
		said := strings.Join(strings.Fields(stderr.String()+" "+stdout.String()), " ")
		return "", fmt.Errorf("%s: %w: %s", program, err, text.Truncate(text.Clean(said), 200))
	}
	return stdout.String(), nil
}
