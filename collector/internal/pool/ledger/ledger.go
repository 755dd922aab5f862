// Package ledger stores what the pool's manager intends, and its audit trail, as
// opaque records under an epoch.
package ledger

import (
	"context"
	"errors"
)

// FormatVersion is that of the records and of how they are stored. Each has
// only added to the one before, so a commit raises an earlier one as it is.
const FormatVersion = 2

// MaxBatch is the most records in one commit.
const MaxBatch = 4000

// ErrDeposed means that another manager has since raised the ledger's epoch.
var ErrDeposed = errors.New("another manager has taken over the ledger")

// A Ledger is a set of records and an epoch. Whoever last raised the epoch is the
// manager: nobody else can commit.
type Ledger interface {
	// Load returns everything as of one moment. A damaged ledger, or one of
	// another format, is an error; only one never written is empty, at epoch 0.
	Load(ctx context.Context) (Contents, error)
	// Commit makes a batch durable, all or nothing, if the ledger is still at
	// the epoch From, and otherwise fails with ErrDeposed. After any other error
	// the outcome is unknown.
	Commit(ctx context.Context, batch Batch) error
	// Check returns why commits are bound to fail now, such as a lack of space. It
	// changes nothing, and may be called during a commit.
	Check(ctx context.Context) error
}

// Contents are a whole ledger.
type Contents struct {
	Epoch   uint64
	Records map[string][]byte
}

// A Batch is one transaction.
type Batch struct {
	// From is the epoch that the writer believes in, and To the one that it leaves.
	From, To uint64
	// Records holds each new value, or nil to delete its key.
	Records map[string][]byte
}
