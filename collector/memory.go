package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/rackvane/rackvane/collector/internal/memory"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// memoryFile holds the fabric as built.
const memoryFile = "fabric.db"

// setUpMemory loads the fabric as built. It comes before the shape, which follows from that.
func (c *Collector) setUpMemory(Config) error {
	d := c.daemon
	env := memory.Env{With: c.mapper.withMemory, Kept: &c.mapper.kept, Log: d.Log}
	if c.member != nil {
		env.Cluster = c.member
	}

	keeper, err := memory.OpenKeeper(filepath.Join(d.StateDir, memoryFile), env)
	if err != nil {
		return err
	}

	d.Go(keeper.Run)
	d.OnClose(keeper.Close)
	d.Editors[yang.TableFor[*yang.TopologyForget]()] = &forgetter{collector: c, keeper: keeper, log: d.Log}
	return nil
}

// A forgetter is the editor of /topology/forget.
type forgetter struct {
	collector *Collector
	keeper    *memory.Keeper
	log       *slog.Logger
}

// Edit implements mib.Editor. It returns once the outcome is stored, and the shape has followed.
func (f *forgetter) Edit(ctx context.Context, edit mib.Edit) error {
	c := f.collector
	written, err := edit.Apply(nil)
	if err != nil {
		return err
	}

	built := fabric.Built(c.daemon.Store.Snapshot(mib.Self))
	var parts []fabric.Part
	for row := range mib.All[*yang.TopologyForget](written) {
		part, err := built.Find(row.GetSubject())
		if err == nil {
			err = part.CheckCabled()
		}
		if err != nil {
			return mib.Refuse(mib.ErrInvalid, "%w", err)
		}
		parts = append(parts, part)
	}

	passOn := map[string][]mib.Op{}
	forget := func(m *memory.Memory) {
		for _, part := range parts {
			row := &yang.TopologyForget{Subject: new(fabric.Subject(part.Node.GetId(), part.Port))}
			for _, domain := range m.Forget(part) {
				passOn[domain] = append(passOn[domain], mib.Merge.Op(row))
			}
		}
	}
	if err := f.keeper.Change(ctx, forget); err != nil {
		return err
	}
	for row := range mib.All[*yang.TopologyForget](written) {
		f.log.Info("forgotten", "subject", row.GetSubject(), "user", edit.User, "reason", row.GetReason())
	}

	for domain, ops := range passOn {
		err = cmp.Or(err, f.tell(ctx, domain, ops))
	}

	// A domain may have told of them again before it forgot.
	if len(passOn) > 0 && err == nil {
		err = f.keeper.Change(ctx, forget)
	}
	c.shaper.CatchUp()
	return err
}

// tell passes rows on to a domain. One that does not know a node has nothing to forget of it.
func (f *forgetter) tell(ctx context.Context, domain string, ops []mib.Op) error {
	if theirs := f.collector.targets.Snapshot(domain); theirs.Contact().Fresh && !fabric.Remembers(theirs) {
		return nil
	}

	for _, op := range ops {
		if err := f.collector.send(ctx, domain, mib.Edit{Ops: []mib.Op{op}}); err != nil && !errors.Is(err, mib.ErrInvalid) {
			return fmt.Errorf("the domain at %s still remembers it, and will tell of it again: %w", domain, err)
		}
	}
	return nil
}
