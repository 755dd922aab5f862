package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/fabric/export"
	"github.com/rackvane/rackvane/mib"
)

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
