package slurm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/userfile"
)

const (
	// reconfigureRest spares Slurm while a fabric is being cabled.
	reconfigureRest = time.Minute

	ownHeading   = "# Written by rackvane"
	backupSuffix = ".before-rackvane"
)

// A Topology keeps Slurm's topology.conf equal to the fabric as built.
type Topology struct {
	path string
	log  *slog.Logger
	rest time.Duration

	latest atomic.Pointer[export]

	inForce      string // The content that Slurm is known to have read.
	offered      string // The content that it was last told to read.
	reconfigured time.Time
}

type export struct {
	document *api.Document
	err      error
}

// NewTopology returns the keeper of a file. It does nothing until Follow has an export.
func NewTopology(path string, log *slog.Logger) *Topology {
	return &Topology{path: path, log: log, rest: reconfigureRest}
}

// Follow keeps the latest export at hand, until ctx ends.
func (t *Topology) Follow(ctx context.Context, server *client.Client, question api.ExportSlurm) {
	for document, err := range client.Watch(ctx, server, question) {
		t.latest.Store(&export{document: document, err: err})
	}
}

// Describe implements adapter.Describer.
func (c *Cluster) Describe(ctx context.Context, _ []api.JudgedNode) error {
	if c.Topology == nil {
		return nil
	}

	if err := c.Topology.keep(ctx, c.names); err != nil {
		return fmt.Errorf("%s: %w", c.Topology.path, err)
	}
	return nil
}

// keep leaves the file as it is while the server is away or starting.
func (t *Topology) keep(ctx context.Context, nodes []string) error {
	latest := t.latest.Load()
	switch {
	case latest == nil, errors.Is(latest.err, api.ErrNotReady), errors.Is(latest.err, api.ErrUnreachable), errors.Is(latest.err, api.ErrTimeout):
		return nil
	case latest.err != nil:
		return fmt.Errorf("it stays as it is: %w", latest.err)
	}

	wanted, err := parseTree(string(latest.document.Content))
	if err != nil {
		return err
	}
	wanted.fit(nodes)

	if err := t.write(wanted.String()); err != nil {
		return err
	}
	return t.enforce(ctx, wanted, nodes)
}

// write keeps a copy of a file that somebody else has written.
func (t *Topology) write(content string) error {
	old, err := os.ReadFile(t.path)
	switch {
	case string(old) == content:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case len(old) > 0 && !strings.HasPrefix(string(old), ownHeading):
		if err := userfile.Write(t.path+backupSuffix, old, 0o644); err != nil {
			return err
		}
	}

	if err := userfile.Write(t.path, []byte(content), 0o644); err != nil {
		return err
	}
	t.inForce, t.offered = "", ""
	t.log.Info("wrote the topology", "file", t.path)
	return nil
}

// enforce has Slurm read the file, unless it shows that tree already.
func (t *Topology) enforce(ctx context.Context, wanted *tree, nodes []string) error {
	content := wanted.String()
	if content == t.inForce {
		return nil
	}

	shown, err := run(ctx, "scontrol", "show", "topology")
	if err != nil {
		return err
	}
	loaded, err := parseTree(shown)

	switch {
	case err == nil && loaded.agrees(wanted, nodes):
		t.inForce, t.offered = content, ""
		return nil
	case content == t.offered:
		return errors.New("Slurm does not use it; set TopologyPlugin=topology/tree, name the file beside slurm.conf, and remove any topology.yaml") //nolint:staticcheck // A name.
	case time.Since(t.reconfigured) < t.rest:
		return nil
	}

	if _, err := run(ctx, "scontrol", "reconfigure"); err != nil {
		return err
	}
	t.inForce, t.offered, t.reconfigured = "", content, time.Now()
	t.log.Info("had Slurm read the topology again")
	return nil
}
