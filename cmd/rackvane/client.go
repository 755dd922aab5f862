package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// watchPause is the least time between two showings of a followed result.
const watchPause = 250 * time.Millisecond

type clientSettings struct {
	Server       string       `mapstructure:"server"`
	ServerName   string       `mapstructure:"server-name"`
	TLS          rackvane.TLS `mapstructure:"tls"`
	Username     string       `mapstructure:"username"`
	Password     string       `mapstructure:"password"`
	PasswordFile string       `mapstructure:"password-file" setting:"path"`

	// With a role's own file and no server, the server is that role.
	GNMI struct {
		Listen string `mapstructure:"listen"`
	} `mapstructure:"gnmi"`
}

// A client is the side of a command that talks to a server.
type client struct {
	*settings
	timeout time.Duration
	address string // Known once dial has been called.
}

func addClient(cmd *cobra.Command) *client {
	c := &client{settings: addSettings(cmd)}
	c.flag("server", "server", "the gNMI server, as `HOST:PORT`")
	c.flag("server-name", "server-name", "the `name` in the server's certificate, if that is not its host")
	c.flag("username", "username", "log in as this `user`, with --password-file or RACKVANE_PASSWORD")
	c.flag("password-file", "password-file", "a `file` that holds the password")
	cmd.Flags().DurationVar(&c.timeout, "timeout", time.Minute, "how long to wait for an answer")
	return c
}

// dial returns a client of the server, which the caller closes.
func (c *client) dial() (*southbound.Client, error) {
	var given clientSettings
	if err := c.load(&given); err != nil {
		return nil, err
	}
	if c.address = given.Server; c.address == "" {
		host, port, err := net.SplitHostPort(given.GNMI.Listen)
		if err != nil {
			return nil, errors.New("no server is named; give --server HOST:PORT, or --config with a file that has one")
		}
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		c.address = net.JoinHostPort(host, port)
	}
	return southbound.NewClient(southbound.Config{TLS: given.TLS, Log: slog.New(slog.DiscardHandler)}, rackvane.Target{
		Address: c.address, ServerName: given.ServerName,
		Username: given.Username, Password: given.Password, PasswordFile: given.PasswordFile,
	})
}

// fetch reads the server once.
func (c *client) fetch(ctx context.Context, query southbound.Query) (*mib.Snapshot, error) {
	server, err := c.dial()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	return c.fetchFrom(ctx, server, query)
}

// fetchTopology is fetch from a collector or a controller. The query must hold
// /topology/totals.
func (c *client) fetchTopology(ctx context.Context, query southbound.Query) (*mib.Snapshot, error) {
	snapshot, err := c.fetch(ctx, query)
	if err != nil {
		return nil, err
	}
	return snapshot, needTopology(snapshot)
}

func (c *client) fetchFrom(ctx context.Context, server *southbound.Client, query southbound.Query) (*mib.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	snapshot, err := server.Fetch(ctx, query)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, c.timedOut()
	}
	return snapshot, err
}

func (c *client) timedOut() error {
	return fmt.Errorf("%s: no complete answer in %s; check the address, or raise --timeout", c.address, c.timeout)
}

// follow calls each with the server's data, at first and after changes, until
// ctx ends, contact is lost or each fails.
func (c *client) follow(ctx context.Context, query southbound.Query, each func(*mib.Snapshot) error) error {
	server, err := c.dial()
	if err != nil {
		return err
	}
	defer server.Close()

	var latest mib.Store
	watcher := latest.Watch(mib.Self)
	tasks, following := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return server.Follow(following, query, func(s *mib.Snapshot) { latest.Publish(mib.Self, s) })
	})
	tasks.Go(func() error {
		patience, cancel := context.WithTimeout(following, c.timeout)
		defer cancel()
		deltas := watcher.Next(patience)
		if deltas == nil && following.Err() == nil {
			return c.timedOut()
		}
		for ; deltas != nil; deltas = watcher.Next(following) {
			if err := each(deltas[0].After); err != nil {
				return err
			}
			select {
			case <-following.Done():
			case <-time.After(watchPause):
			}
		}
		return nil
	})
	if err := tasks.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// tablesOf returns a query for the tables of the given rows, which may be nil pointers.
func tablesOf(rows ...yang.Row) southbound.Query {
	var query southbound.Query
	for _, row := range rows {
		query.Tables = append(query.Tables, yang.TableOf(row))
	}
	return query
}

// A viewer is a client whose command shows a result, once or as it changes.
type viewer struct {
	*client
	*output
	watch bool
	// read is how the server is read once.
	read func(context.Context, southbound.Query) (*mib.Snapshot, error)
}

func addViewer(cmd *cobra.Command) *viewer {
	v := &viewer{client: addClient(cmd), output: addOutput(cmd)}
	v.read = v.fetch
	cmd.Flags().BoolVarP(&v.watch, "watch", "w", false, "show the result again whenever it changes")
	return v
}

// show prints what view makes of the server's data.
func (v *viewer) show(ctx context.Context, query southbound.Query, view func(*mib.Snapshot) (result, error)) error {
	printer := v.print
	if v.watch {
		printer = v.reprint
	}
	each := func(snapshot *mib.Snapshot) error {
		shown, err := view(snapshot)
		if err != nil {
			return err
		}
		return printer(shown)
	}
	if v.watch {
		return v.follow(ctx, query, each)
	}
	snapshot, err := v.read(ctx, query)
	if err != nil {
		return err
	}
	return each(snapshot)
}
