package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/testbed"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", demoCommand) }

// demoClient is the settings file, written last, that shows the demo to be ready.
const demoClient = "client.yaml"

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run two small domains and a controller on loopback",
		Long: `Run two small rail-optimised domains and a controller on loopback, until interrupted.

This machine is one node, really measured; the others are simulated. No frame
leaves the process, and no privilege is needed.

The fabric starts healthy. Then simulated faults come and go, one at a time: a
leaf's ports go dark, a GPU fails, a cable is pulled.`,
		Args: cobra.NoArgs,
	}
	given := cmd.Flags().String("state-dir", "", "the `folder` for state and client settings (default: a temporary one)")
	healthy := cmd.Flags().Bool("healthy", false, "simulate no faults")
	port := cmd.Flags().Uint16("port", 8480, "the page's `port`; where it is taken, ten higher; 0 for any")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		dir := *given
		if dir == "" {
			if dir, err = os.MkdirTemp("", "rackvane-demo-"); err != nil {
				return err
			}
			defer os.RemoveAll(dir)
		}

		if dir, err = filepath.Abs(dir); err != nil {
			return err
		}
		release, err := statefile.Lock(dir)
		if err != nil {
			return err
		}
		defer release.Close()

		// An earlier run's would name ports that are closed.
		if err := os.Remove(filepath.Join(dir, demoClient)); err != nil && !os.IsNotExist(err) {
			return err
		}

		cfg := testbed.Config{
			StateDir: dir,
			PagePort: *port,
			Log:      slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError})),
			Ready:    func(access testbed.Access) error { return printAccess(cmd, dir, access) },
		}
		if !*healthy {
			cfg.Faults = func(story string) { fmt.Fprintln(cmd.OutOrStdout(), time.Now().Format(time.TimeOnly), story) }
		}
		return testbed.Run(cmd.Context(), cfg)
	}
	return cmd
}

// printAccess writes the clients' settings, and prints the topology and what to try.
func printAccess(cmd *cobra.Command, dir string, access testbed.Access) error {
	for _, server := range append(access.Collectors, access.Agent) {
		if err := writeClientSettings(filepath.Join(dir, server.Name+".yaml"), server, access); err != nil {
			return err
		}
	}
	if err := userfile.Write(filepath.Join(dir, "RACKVANE-MIB.txt"), []byte(mib.DefaultEnterprise.Text()), 0o644); err != nil {
		return err
	}
	if err := writeClientSettings(filepath.Join(dir, demoClient), access.Controller, access); err != nil {
		return err
	}

	topology := topologyCommand()
	topology.SetOut(cmd.OutOrStdout())
	topology.SilenceErrors, topology.SilenceUsage = true, true
	topology.SetArgs([]string{"--config", filepath.Join(dir, demoClient), "--server", access.Controller.GNMI})
	if err := topology.ExecuteContext(cmd.Context()); err != nil && cmd.Context().Err() == nil {
		return err
	}
	suggest(cmd.OutOrStdout(), dir, access)
	return nil
}

func writeClientSettings(path string, server testbed.Server, access testbed.Access) error {
	content, err := yaml.Marshal(map[string]any{
		"server": server.GNMI,
		"tls":    map[string]string{"cert": access.TLS.Cert, "key": access.TLS.Key, "ca": access.TLS.CA},
	})
	if err != nil {
		return err
	}
	return userfile.Write(path, content, 0o644)
}

func suggest(out io.Writer, dir string, access testbed.Access) {
	self, err := os.Executable()
	if err != nil {
		self = "rackvane"
	}
	ask := func(server, words string) {
		fmt.Fprintf(out, "  %s %s -c %s\n", shellWord(self), words, shellWord(filepath.Join(dir, server)))
	}

	fmt.Fprintln(out, "\nAll cables, faults and nodes but this-machine are simulated. The demo runs until Ctrl-C. In another terminal, try:")
	ask(demoClient, "check health")
	ask(demoClient, "topology --watch")
	ask(demoClient, "place --gpus 6")
	ask(demoClient, "impact east-leaf1")
	ask(demoClient, "pool allocate --id job1 --host gpu01 --kind memory --count 2")
	ask(access.Collectors[0].Name+".yaml", "qp show")
	ask(access.Agent.Name+".yaml", "neighbors")

	names := mib.DefaultEnterprise.Column(yang.TableFor[*yang.TopologyNode]().Column("name"))
	fmt.Fprintf(out, "\nOr with stock tools (the MIB is %s):\n", shellWord(filepath.Join(dir, "RACKVANE-MIB.txt")))
	fmt.Fprintf(out, "  snmpwalk -v2c -c %s %s .%s\n", access.Community, access.Controller.SNMP,
		strings.ReplaceAll(strings.Trim(fmt.Sprint(names), "[]"), " ", "."))
	ca, cert, key := shellWord(access.TLS.CA), shellWord(access.TLS.Cert), shellWord(access.TLS.Key)
	fmt.Fprintf(out, "  gnmic -a %s --tls-ca %s --tls-cert %s --tls-key %s subscribe --path /topology/totals\n", access.Controller.GNMI, ca, cert, key)
	fmt.Fprintf(out, "  go tool gnmi_cli -a %s -ca_crt %s -client_crt %s -client_key %s -dt single -proto %s\n", access.Controller.GNMI, ca, cert, key,
		shellWord(`subscribe:{prefix:{} encoding:PROTO subscription:{path:{elem:{name:"topology"} elem:{name:"totals"}}}}`))

	fmt.Fprintf(out, "\nThe live map is at http://%s/\n", access.Controller.HTTP)
	for _, domain := range access.Collectors {
		fmt.Fprintf(out, "  with each device of %s at http://%s/\n", domain.Name, domain.HTTP)
	}
}

var plainWord = pattern.New(`^[\w./:-]+$`)

// shellWord quotes s, where it must, to be one word in a POSIX shell.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
