package southbound

import (
	"context"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

// A Client talks to one target. It connects when first used.
type Client struct {
	session session.Session
}

// NewClient checks the settings for a target.
func NewClient(cfg Config, target rackvane.Target) (*Client, error) {
	target, err := resolve(target)
	if err != nil {
		return nil, err
	}

	protocols, err := newDrivers(cfg)
	if err != nil {
		return nil, err
	}
	opened, err := protocols.open(target)
	if err != nil {
		return nil, err
	}
	return &Client{opened}, nil
}

// Fetch reads the target once.
func (c *Client) Fetch(ctx context.Context, query Query) (*mib.Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fetched *mib.Snapshot
	err := c.Follow(ctx, query, func(snapshot *mib.Snapshot) {
		fetched = snapshot
		cancel()
	})
	if fetched == nil {
		return nil, err
	}
	return fetched, nil
}

// Follow calls publish with a complete snapshot at first and after each change,
// until ctx ends or contact is lost, and returns why.
func (c *Client) Follow(ctx context.Context, query Query, publish func(*mib.Snapshot)) error {
	return c.session.Follow(ctx, session.Query(query), func(snapshot *mib.Snapshot) {
		if snapshot == nil {
			snapshot = new(mib.Snapshot)
		}
		publish(snapshot)
	})
}

// Edit writes to the target. A refusal matches one of mib's reasons in errors.Is.
func (c *Client) Edit(ctx context.Context, edit mib.Edit) error { return c.session.Edit(ctx, edit) }

// Close frees the client's connections.
func (c *Client) Close() error { return c.session.Close() }
