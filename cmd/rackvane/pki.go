package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/process/pki"
)

func init() { register("", pkiCommand) }

var defaultCertificates = []string{"agent", "collector", "controller", "admin"}

func pkiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pki [NAME[=HOST,...]]...",
		Short: "Make a certificate authority and certificates",
		Long: `Make a certificate authority, unless the folder has one, and a certificate for each name.

A certificate serves its holder as server and as client. NAME is its common name, by which the
setting users knows a client. It is valid for NAME, for the hosts and for loopback.
With no names, they are ` + strings.Join(defaultCertificates, ", ") + `.

With --node the certificates are for agents: they serve only as a server, so no node can log
in as a user, whatever it is called. They are kept apart, in the folder's nodes/.

No key is ever overwritten. With --renew a certificate keeps its key and its kind, and its hosts
unless others are given.`,
		Example: "  rackvane pki collector=192.0.2.1 admin\n  rackvane pki --node gpu01=192.0.2.11,gpu01.example.net",
	}

	dir := cmd.Flags().String("dir", "pki", "the `folder` of the authority and its certificates")
	days := cmd.Flags().Uint16("days", 825, "how long the certificates last")
	renew := cmd.Flags().Bool("renew", false, "replace certificates that exist, from the authority that exists")
	node := cmd.Flags().Bool("node", false, "make nodes' certificates, which can never log in")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && *node {
			return errors.New("--node needs the nodes, as NAME=HOST")
		}
		if len(args) == 0 {
			args = defaultCertificates
		}
		if *days == 0 {
			return errors.New("--days must be at least 1")
		}

		orders, err := parseCertificateOrders(args)
		if err != nil {
			return err
		}
		authority, err := openAuthority(*dir, *renew)
		if err != nil {
			return err
		}

		// Every order is checked before any file is written.
		for _, order := range orders {
			order.issuer = issuerOf(order.name, authority, *node, *renew)
			if err := order.prepare(*renew); err != nil {
				return err
			}
		}

		for _, order := range orders {
			files, err := order.issuer.Issue(order.name, order.hosts, time.Duration(*days)*24*time.Hour)
			if err != nil {
				return err
			}
			if order.note != "" {
				cmd.PrintErrln("rackvane:", order.note)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "tls: {cert: %s, key: %s, ca: %s}\n", files.Cert, files.Key, files.CA)
		}
		return nil
	}
	return cmd
}

func openAuthority(dir string, renew bool) (*pki.Authority, error) {
	if !renew {
		return pki.Open(dir)
	}
	authority, err := pki.Load(dir)
	if errors.Is(err, pki.ErrNoAuthority) {
		return nil, fmt.Errorf("%w, and --renew makes none; name its folder with --dir", err)
	}
	return authority, err
}

// issuerOf keeps a renewal from turning a node into a user.
func issuerOf(name string, authority *pki.Authority, node, renew bool) *pki.Authority {
	onlyANode := authority.Existing(name) == "" && authority.Nodes().Existing(name) != ""
	if node || (renew && onlyANode) {
		return authority.Nodes()
	}
	return authority
}

// A certificateOrder is one argument of pki.
type certificateOrder struct {
	name       string
	hosts      []string
	hostsGiven bool
	issuer     *pki.Authority
	note       string
}

func parseCertificateOrders(args []string) ([]*certificateOrder, error) {
	var orders []*certificateOrder
	seen := map[string]bool{}
	for _, arg := range args {
		name, list, hostsGiven := strings.Cut(arg, "=")
		hosts := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		if err := pki.Check(name, hosts); err != nil {
			return nil, err
		}
		if seen[name] {
			return nil, fmt.Errorf("%s is named twice; give all its hosts at once, as %[1]s=HOST,HOST", name)
		}

		seen[name] = true
		orders = append(orders, &certificateOrder{name: name, hosts: hosts, hostsGiven: hostsGiven})
	}
	return orders, nil
}

// prepare refuses an order that would spoil what exists, and gives a renewal its hosts.
func (o *certificateOrder) prepare(renew bool) error {
	existing := o.issuer.Existing(o.name)
	switch {
	case existing != "" && !renew:
		return fmt.Errorf("%s exists; give --renew for a new certificate", existing)
	case !renew || o.hostsGiven:
		return nil
	case existing == "":
		o.note = fmt.Sprintf("%s had no certificate in this folder, so its new one is only for that name and for loopback", o.name)
		return nil
	}

	hosts, err := o.issuer.Hosts(o.name)
	if err != nil {
		return fmt.Errorf("the hosts of %s are not known (%w); give them, as %[1]s=HOST,HOST", o.name, err)
	}
	o.hosts = hosts
	return pki.Check(o.name, hosts)
}
