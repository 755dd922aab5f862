// Package session is the contract between the supervisor and each protocol.
package session

import (
	"context"
	"slices"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Query is a southbound.Query, as the protocols see it.
type Query struct {
	Node   string
	Tables []*yang.Table
}

// Wants reports whether the query selects a table.
func (q Query) Wants(table *yang.Table) bool {
	return len(q.Tables) == 0 || slices.Contains(q.Tables, table)
}

// WantsPorts reports whether the query needs more of a switch's ports than their names.
func (q Query) WantsPorts() bool {
	return q.Wants(yang.TableFor[*yang.ComputePort]()) || q.WantsCounters()
}

// WantsCounters reports whether a switch's counters must be read for the query.
func (q Query) WantsCounters() bool {
	return q.Wants(yang.TableFor[*yang.ComputePortCounters]()) || q.Wants(yang.TableFor[*yang.ComputePortRates]())
}

// A Driver makes the sessions of one protocol.
type Driver interface {
	// Open checks a target's settings and does no I/O. PasswordFile has been
	// read into Password.
	Open(rackvane.Target) (Session, error)
}

// A Session talks to one target. Its methods may be called at the same time.
type Session interface {
	// Follow reads the target until ctx ends or contact is lost, and returns
	// why. It gives publish only complete snapshots, each with the Contact
	// zero, and none after it returns. It may be called again.
	Follow(ctx context.Context, query Query, publish func(*mib.Snapshot)) error
	// Edit writes to the target. A refusal matches one of mib's reasons.
	Edit(ctx context.Context, edit mib.Edit) error
	// Close frees the session's connections.
	Close() error
}

// A Streamer is a Session that needs no goroutine to wait for each target that it follows.
type Streamer interface {
	// Stream is Follow for a publish that neither waits nor calls the session. It may
	// return at any time, and gives ended, once, what Follow would return.
	Stream(ctx context.Context, query Query, publish func(*mib.Snapshot), ended func(error))
}
