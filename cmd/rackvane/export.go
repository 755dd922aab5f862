package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/cmd/internal/cabling"
	"github.com/rackvane/rackvane/cmd/internal/export"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// redialPause separates the attempts of an export that follows a lost server.
const redialPause = 2 * time.Second

func init() {
	register("", func() *cobra.Command { return group("export", "Write the topology for another program") })
	register("export", exportSlurmCommand, exportSlurmYAMLCommand, exportNFDCommand, exportCSVCommand, exportDOTCommand)
}

func exportSlurmCommand() *cobra.Command {
	return treeExport("slurm", "Write Slurm's topology.conf", func(t *export.Tree, _ *fabric.Fabric) ([]byte, error) { return t.Slurm() })
}

func exportSlurmYAMLCommand() *cobra.Command {
	return treeExport("slurm-yaml", "Write Slurm's topology.yaml", func(t *export.Tree, _ *fabric.Fabric) ([]byte, error) { return t.SlurmYAML() })
}

func exportNFDCommand() *cobra.Command {
	var name string
	cmd := treeExport("nfd", "Write Kubernetes node labels, for Node Feature Discovery", func(t *export.Tree, f *fabric.Fabric) ([]byte, error) {
		if name == "" {
			return t.NodeFeatures()
		}
		n, err := f.Directory().Find(name)
		if err != nil {
			return nil, err
		}
		return t.FeatureFile(n)
	})
	cmd.Flags().StringVar(&name, "node", "", "write the key=value file of the node of this `name`, in place of NodeFeature objects for all")
	return cmd
}

func exportCSVCommand() *cobra.Command {
	return fabricExport("csv", "Write a row for each cable", export.CSV)
}

func exportDOTCommand() *cobra.Command {
	return fabricExport("dot", "Write today's cabling as a plan for 'check cabling'", func(f *fabric.Fabric) ([]byte, error) {
		cables := cabling.Cables(f)
		if len(cables) == 0 {
			return nil, errors.New("no cable is known, and a plan needs one; see 'rackvane topology'")
		}
		return cabling.Write(cables), nil
	})
}

func treeExport(name, short string, write func(*export.Tree, *fabric.Fabric) ([]byte, error)) *cobra.Command {
	var fullNames bool
	cmd := fabricExport(name, short, func(f *fabric.Fabric) ([]byte, error) {
		tree, err := export.NewTree(f, fullNames)
		if err != nil {
			return nil, err
		}
		return write(tree, f)
	})
	cmd.Flags().BoolVar(&fullNames, "full-names", false, "keep the DNS domain in hosts' names")
	return cmd
}

func fabricExport(name, short string, write func(*fabric.Fabric) ([]byte, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	e := addExporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return e.export(cmd.Context(), fabric.Tables(), func(s *mib.Snapshot) ([]byte, error) { return write(fabric.Read(s)) })
	}
	return cmd
}

// An exporter is a client whose command writes a document, once or as it changes.
type exporter struct {
	*client
	file  string
	watch bool
}

func addExporter(cmd *cobra.Command) *exporter {
	e := &exporter{client: addClient(cmd)}
	cmd.Flags().StringVarP(&e.file, "file", "f", "", "replace this `file`, in one step, in place of printing")
	cmd.Flags().BoolVarP(&e.watch, "watch", "w", false, "keep --file current until interrupted")
	return e
}

// export writes what render makes of these tables of a collector or a controller.
func (e *exporter) export(ctx context.Context, tables []*yang.Table, render func(*mib.Snapshot) ([]byte, error)) error {
	query := southbound.Query{Tables: append(tables, yang.TableFor[*yang.TopologyTarget]())}
	if e.watch {
		return e.keepCurrent(ctx, query, render)
	}
	snapshot, err := e.fetchTopology(ctx, query)
	if err != nil {
		return err
	}
	document, err := render(snapshot)
	if err != nil {
		return err
	}
	return e.write(document)
}

func (e *exporter) write(document []byte) (err error) {
	if e.file == "" {
		_, err = e.cmd.OutOrStdout().Write(document)
	} else if err = renameio.WriteFile(e.file, document, 0o644, renameio.WithTempDir(filepath.Dir(e.file))); err != nil {
		err = fmt.Errorf("cannot replace %s: %w; its folder must exist and be writable", e.file, err)
	}
	return err
}

// keepCurrent leaves the last good file in place while the server is away, is
// still starting, or holds a topology that cannot be exported.
func (e *exporter) keepCurrent(ctx context.Context, query southbound.Query, render func(*mib.Snapshot) ([]byte, error)) error {
	if e.file == "" {
		return errors.New("--watch rewrites a file; name it with --file")
	}
	var written []byte
	var complaint string
	complain := func(err error) {
		if said := oneLine(err); said != complaint {
			complaint = said
			e.cmd.PrintErrf("rackvane: %s stays as it is: %s\n", e.file, said)
		}
	}
	for reached := false; ; {
		var fatal error
		err := e.follow(ctx, query, func(s *mib.Snapshot) error {
			if fatal, reached = needTopology(s), true; fatal != nil || !settled(s) {
				return fatal
			}
			document, err := render(s)
			if err != nil {
				complain(err)
			} else if complaint = ""; !bytes.Equal(document, written) {
				written, fatal = document, e.write(document)
			}
			return fatal
		})
		if err == nil || fatal != nil || !reached {
			return err
		}
		complain(err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(redialPause):
		}
	}
}

// settled reports whether every target has been tried, and the shape has caught
// up with the nodes.
func settled(s *mib.Snapshot) bool {
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State == yang.TargetStateConnecting {
			return false
		}
	}
	positions := s.Len(yang.TableFor[*yang.TopologyPosition]())
	return positions == 0 || positions == s.Len(yang.TableFor[*yang.TopologyNode]())
}
