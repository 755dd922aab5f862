// Package client asks rackvane's servers questions, watches the answers change, and
// makes requests of the pool. It speaks gNMI, and is what the commands use.
//
// The questions and answers are in package api. A failure that is the server's or the
// question's has an [*api.Error] in errors.As, and matches its code in errors.Is.
package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const defaultTimeout = time.Minute

// Config says where a server is, and how to log in to it.
type Config struct {
	// Server is the HOST:PORT of its gNMI listener.
	Server string
	// ServerName is the name in its certificate, if that is not its host.
	ServerName string

	// CA is the PEM file of the authority that signed the server's certificate. The
	// default is the system's authorities.
	CA string
	// Cert and Key are the PEM files of the client's own certificate.
	Cert, Key string

	// Username logs in with Password, or with what PasswordFile holds.
	Username, Password, PasswordFile string

	// Timeout bounds each reading and each write. The default is a minute.
	Timeout time.Duration
}

// A Client talks to one agent, collector or controller. It connects when first used,
// and again after a loss. Any number of goroutines may use it.
type Client struct {
	server  *southbound.Client
	address string
	timeout time.Duration
	// caFile and serverName are as in the Config.
	caFile, serverName string
}

// New checks the settings and reads the files that they name.
func New(cfg Config) (*Client, error) {
	shared := southbound.Config{
		TLS: rackvane.TLS{Cert: cfg.Cert, Key: cfg.Key, CA: cfg.CA},
		Log: slog.New(slog.DiscardHandler),
	}
	server, err := southbound.NewClient(shared, rackvane.Target{
		Address:      cfg.Server,
		ServerName:   cfg.ServerName,
		Username:     cfg.Username,
		Password:     cfg.Password,
		PasswordFile: cfg.PasswordFile,
	})
	if err != nil {
		return nil, answer.Errorf(api.ErrInvalid, "%v", err)
	}

	return &Client{server: server, address: cfg.Server, timeout: cmp.Or(cfg.Timeout, defaultTimeout), caFile: cfg.CA, serverName: cfg.ServerName}, nil
}

// Close ends the connection.
func (c *Client) Close() error { return c.server.Close() }

// Ask answers a question from what the server knows now.
func Ask[A any](ctx context.Context, c *Client, question api.Question[A]) (*A, error) {
	return answer.Ask(ctx, fetcher{c}, question)
}

// A fetcher reads the server anew each time.
type fetcher struct{ *Client }

func (f fetcher) Read(ctx context.Context, tree string, tables []*yang.Table) ([]*mib.Snapshot, error) {
	reading, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()

	snapshot, err := f.server.Fetch(reading, southbound.Query{Node: tree, Tables: tables})
	switch {
	case err == nil:
		return []*mib.Snapshot{snapshot}, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case reading.Err() != nil:
		return nil, f.timedOut()
	case errors.Is(err, mib.ErrExhausted):
		return nil, answer.Errorf(api.ErrLimit, "%v", err) // A reading takes no room in the fabric.
	}
	return nil, serverError(err)
}

// write sends one edit, which is made whole or not at all.
func (c *Client) write(ctx context.Context, ops ...mib.Op) error {
	writing, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()

	switch err := c.server.Edit(writing, mib.Edit{Ops: ops}); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return answer.Errorf(api.ErrTimeout, "%s did not answer in %s, and may or may not have made the change; repeat it", c.address, c.timeout)
	default:
		return serverError(err)
	}
}

// awaitShown follows a table until it shows a change that has been stored. The command is
// that which prints the table.
func (c *Client) awaitShown(ctx context.Context, table *yang.Table, command string, shows func(*mib.Snapshot) bool) error {
	waiting, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()

	stopped := c.follow(waiting, func(m *mirror) (again bool) {
		s, err := m.read(southbound.Query{Tables: []*yang.Table{table}})
		return err != nil || !shows(s)
	})

	if stopped != nil && ctx.Err() == nil {
		return answer.Errorf(api.ErrTimeout, "the change is stored, but the server does not show it yet (%v); see 'rackvane %s'", stopped, command)
	}
	return stopped
}

func (c *Client) timedOut() error {
	return answer.Errorf(api.ErrTimeout, "%s: no complete answer in %s; check the address, or raise `timeout`", c.address, c.timeout)
}

// serverError gives its code to a server's refusal, or to a failure to reach it.
func serverError(err error) error {
	code := api.ErrUnreachable
	switch {
	case errors.Is(err, mib.ErrInvalid):
		code = api.ErrInvalid
	case errors.Is(err, mib.ErrDenied):
		code = api.ErrDenied
	case errors.Is(err, mib.ErrConflict), errors.Is(err, mib.ErrFenced):
		code = api.ErrConflict
	case errors.Is(err, mib.ErrExhausted):
		code = api.ErrNoRoom
	case errors.Is(err, mib.ErrUnavailable):
		code = api.ErrNotReady
	}
	return answer.Errorf(code, "%v", err)
}
