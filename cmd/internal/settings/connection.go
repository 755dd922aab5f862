package settings

import (
	"cmp"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
)

// Client is the settings of a command that asks a server.
type Client struct {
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

// address returns the server's.
func (s Client) address() (string, error) {
	if s.Server != "" {
		return atHost("", s.Server), nil
	}

	host, port, err := net.SplitHostPort(s.GNMI.Listen)
	if err != nil {
		return "", errors.New("no server is named; give --server HOST:PORT, or --config with a file that has one")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return net.JoinHostPort(host, port), nil
}

// A Connection is the flags and settings with which a command reaches a server.
type Connection struct {
	*Source
	Timeout time.Duration
	// host is what a check is told by -H.
	host string
}

// AddConnection gives a command a client's flags.
func AddConnection(cmd *cobra.Command) *Connection {
	c := &Connection{Source: Add(cmd)}
	c.Flag("server", "server", "the gNMI server, as `HOST[:PORT]`; the port is a collector's unless given")
	c.Flag("server-name", "server-name", "the `name` in the server's certificate, if that is not its host")
	c.Flag("username", "username", "log in as this `user`, with --password-file or RACKVANE_PASSWORD")
	c.Flag("password-file", "password-file", "a `file` that holds the password")
	cmd.Flags().DurationVar(&c.Timeout, "timeout", time.Minute, "how long to wait for an answer")
	return c
}

// AddHost adds the flag with which Nagios and LibreNMS name the host of any plug-in.
func (c *Connection) AddHost() {
	c.Cmd.Flags().StringVarP(&c.host, "host", "H", "", "the server's `host`, in place of that in the settings; --server outranks it")
}

// atHost returns an address with another host. Without a port in either, it is a collector's.
func atHost(address, host string) string {
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	_, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(strings.Trim(host, "[]"), cmp.Or(port, "9340"))
}

// Dial returns a client of the server, which the caller closes.
func (c *Connection) Dial() (*client.Client, error) {
	var given Client
	if err := c.Load(&given); err != nil {
		return nil, err
	}
	if c.host != "" && !c.Cmd.Flags().Changed("server") {
		given.Server = atHost(cmp.Or(given.Server, given.GNMI.Listen), c.host)
	}
	address, err := given.address()
	if err != nil {
		return nil, err
	}

	return client.New(client.Config{
		Server:       address,
		ServerName:   given.ServerName,
		CA:           given.TLS.CA,
		Cert:         given.TLS.Cert,
		Key:          given.TLS.Key,
		Username:     given.Username,
		Password:     given.Password,
		PasswordFile: given.PasswordFile,
		Timeout:      c.Timeout,
	})
}
