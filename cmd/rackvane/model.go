package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", mibCommand, yangCommand) }

func mibCommand() *cobra.Command {
	return snmpPrinter("mib", "Print RACKVANE-MIB in SMIv2", func(e mib.Enterprise) ([]byte, error) { return []byte(e.Text()), nil })
}

func yangCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "yang [FOLDER]",
		Short: "Write the YANG modules into a folder, by default this one, and print their paths",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			return writeModules(dir, cmd.OutOrStdout())
		},
	}
}

func writeModules(dir string, paths io.Writer) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}

	return fs.WalkDir(yang.Sources(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		module, err := fs.ReadFile(yang.Sources(), name)
		if err != nil {
			return err
		}

		path := filepath.Join(dir, name)
		if err := userfile.Write(path, module, 0o644); err != nil {
			return err
		}
		_, err = io.WriteString(paths, path+"\n")
		return err
	})
}
