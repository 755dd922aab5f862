package main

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

// address returns the server's.
func (s clientSettings) address() (string, error) {
	if s.Server != "" {
		return s.Server, nil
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

// A connection is the flags and settings with which a command reaches a server.
type connection struct {
	*settings
	timeout time.Duration
	// host is what a check is told by -H.
	host string
}

func addConnection(cmd *cobra.Command) *connection {
	c := &connection{settings: addSettings(cmd)}
	c.flag("server", "server", "the gNMI server, as `HOST:PORT`")
	c.flag("server-name", "server-name", "the `name` in the server's certificate, if that is not its host")
	c.flag("username", "username", "log in as this `user`, with --password-file or RACKVANE_PASSWORD")
	c.flag("password-file", "password-file", "a `file` that holds the password")
	cmd.Flags().DurationVar(&c.timeout, "timeout", time.Minute, "how long to wait for an answer")
	return c
}

// addHost adds the flag with which Nagios and LibreNMS name the host of any plug-in.
func (c *connection) addHost() {
	c.cmd.Flags().StringVarP(&c.host, "host", "H", "", "the server's `host`, in place of that in the settings; --server outranks it")
}

// atHost returns an address with another host. Without a port in either, it is a collector's.
func atHost(address, host string) string {
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	_, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(strings.Trim(host, "[]"), cmp.Or(port, "9340"))
}

// dial returns a client of the server, which the caller closes.
func (c *connection) dial() (*client.Client, error) {
	var given clientSettings
	if err := c.load(&given); err != nil {
		return nil, err
	}
	if c.host != "" && !c.cmd.Flags().Changed("server") {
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
		Timeout:      c.timeout,
	})
}
