package client

import (
	"context"
	"errors"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/wire/poolbackup"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// BackupPool copies a collector's ledger, without its tokens, to a file for 'rackvane pool
// restore'. It fails with api.ErrConflict if the file is a backup that knows more.
func (c *Client) BackupPool(ctx context.Context, path string) (*api.PoolBackup, error) {
	ledger, err := c.readPool(ctx, poolbackup.Tables()...)
	if err != nil {
		return nil, err
	}
	if err := answer.NeedLedger(ledger); err != nil {
		return nil, err
	}

	switch err := poolbackup.Write(path, ledger); {
	case errors.Is(err, poolbackup.ErrSuperseded):
		return nil, answer.Errorf(api.ErrConflict, "%v", err)
	case err != nil:
		return nil, err
	}

	backup := poolbackup.Summary(path, ledger)
	backup.Paused = mib.Get(ledger, &yang.PoolLocal{}).GetReason()
	return backup, nil
}
