package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/pki"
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
With no names, they are ` + strings.Join(defaultCertificates, ", ") + ".",
		Example: "  rackvane pki collector=192.0.2.1 gpu01=192.0.2.11,gpu01.example.net admin",
	}
	dir := cmd.Flags().String("dir", "pki", "the `folder` of the authority and its certificates")
	days := cmd.Flags().Uint16("days", 825, "how long the certificates last")
	renew := cmd.Flags().Bool("renew", false, "replace certificates that exist")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			args = defaultCertificates
		}
		if *days == 0 {
			return errors.New("--days must be at least 1")
		}
		for _, arg := range args {
			if err := pki.Check(splitCertificate(arg)); err != nil {
				return err
			}
		}
		authority, err := pki.Open(*dir)
		if err != nil {
			return err
		}
		for _, arg := range args {
			name, _ := splitCertificate(arg)
			if _, err := os.Stat(authority.Files(name).Cert); err == nil && !*renew {
				return fmt.Errorf("%s exists; give --renew to replace it", authority.Files(name).Cert)
			}
		}
		for _, arg := range args {
			name, hosts := splitCertificate(arg)
			files, err := authority.Issue(name, hosts, time.Duration(*days)*24*time.Hour)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "tls: {cert: %s, key: %s, ca: %s}\n", files.Cert, files.Key, files.CA)
		}
		return nil
	}
	return cmd
}

func splitCertificate(arg string) (name string, hosts []string) {
	name, list, _ := strings.Cut(arg, "=")
	return name, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}
