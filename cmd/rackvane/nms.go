package main

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/cmd/internal/nms"
	"github.com/rackvane/rackvane/mib"
)

func init() {
	register("", func() *cobra.Command { return group("nms", "Print settings for a network management system") })
	for _, parent := range []string{"nms", "export"} {
		register(parent, zabbixCommand, snmpExporterCommand, telegrafCommand, gnmicCommand, prometheusCommand, prometheusRulesCommand)
	}
}

func zabbixCommand() *cobra.Command {
	return snmpPrinter("zabbix", "Print Zabbix templates, with discovery and triggers", nms.Zabbix)
}

func snmpExporterCommand() *cobra.Command {
	var legacy bool
	cmd := snmpPrinter("snmp-exporter", "Print modules for Prometheus's snmp_exporter", func(e mib.Enterprise) ([]byte, error) {
		return nms.SNMPExporter(e, legacy)
	})
	cmd.Flags().BoolVar(&legacy, "legacy", false, "write for releases before 0.23, such as Debian 12's")
	return cmd
}

func telegrafCommand() *cobra.Command {
	return gnmiPrinter("telegraf", "Print a gNMI input for Telegraf", nms.Telegraf)
}

func gnmicCommand() *cobra.Command {
	return gnmiPrinter("gnmic", "Print settings for gnmic", nms.GNMIc)
}

func prometheusRulesCommand() *cobra.Command {
	return settingsPrinter("prometheus-rules", "Print Prometheus's alerting rules", nms.PrometheusRules)
}

func prometheusCommand() *cobra.Command {
	var (
		given     string
		agentPort uint16
		password  nms.Password
		files     nms.TLS
	)
	cmd := settingsPrinter("prometheus", "Print Prometheus's scrape jobs", func() ([]byte, error) {
		server, err := url.Parse(strings.TrimSuffix(given, "/"))
		if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Hostname() == "" ||
			*server != (url.URL{Scheme: server.Scheme, Host: server.Host}) {
			return nil, errors.New("--url must be https://HOST:PORT, or http://HOST:PORT on loopback, with no user and no path")
		}
		return nms.Prometheus(server, agentPort, files, password)
	})

	cmd.Flags().StringVar(&given, "url", "http://localhost:8080", "the `URL` of the collector or the controller")
	cmd.Flags().Uint16Var(&agentPort, "agent-port", 0, "discover the agents too, and scrape them on this `port`")
	cmd.Flags().StringVar(&password.File, "password-file", "", "log in at --url with the password that Prometheus finds in this `file`")
	cmd.Flags().StringVar(&password.User, "username", "viewer", "the `user` whose password that is")
	addLoginFiles(cmd, &files)
	return cmd
}

func snmpPrinter(name, short string, write func(mib.Enterprise) ([]byte, error)) *cobra.Command {
	var enterprise uint32
	cmd := settingsPrinter(name, short, func() ([]byte, error) {
		if enterprise == 0 {
			return nil, errors.New("--enterprise 0 is reserved; give the number that IANA assigned")
		}
		return write(mib.Enterprise(enterprise))
	})

	cmd.Flags().Uint32Var(&enterprise, "enterprise", uint32(mib.DefaultEnterprise), "the private enterprise `number`, as in snmp.enterprise")
	return cmd
}

func gnmiPrinter(name, short string, write func(string, nms.TLS) ([]byte, error)) *cobra.Command {
	var server string
	var files nms.TLS
	cmd := settingsPrinter(name, short, func() ([]byte, error) {
		if host, port, err := net.SplitHostPort(server); err != nil || host == "" || port == "" || strings.Contains(server, "/") {
			return nil, fmt.Errorf("--server %q is not HOST:PORT; give the address of a gNMI listener", server)
		}
		return write(server, files)
	})

	cmd.Flags().StringVar(&server, "server", "localhost:9339", "the gNMI `address` of a collector, a controller or an agent")
	addLoginFiles(cmd, &files)
	return cmd
}

// addLoginFiles takes paths on the NMS's machine, so they are only printed.
func addLoginFiles(cmd *cobra.Command, files *nms.TLS) {
	cmd.Flags().StringVar(&files.CA, "ca", "/etc/rackvane/pki/ca.pem", "the `file` in which the NMS finds the authority")
	cmd.Flags().StringVar(&files.Cert, "cert", "/etc/rackvane/pki/nms.pem", "the `file` of its certificate")
	cmd.Flags().StringVar(&files.Key, "key", "/etc/rackvane/pki/nms.key", "the `file` of its key")
}

// settingsPrinter returns a command that needs no server.
func settingsPrinter(name, short string, write func() ([]byte, error)) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		document, err := write()
		if err == nil {
			_, err = cmd.OutOrStdout().Write(document)
		}
		return err
	}}
}
