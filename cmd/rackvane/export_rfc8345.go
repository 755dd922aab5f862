package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/internal/wire/rfc8345"
	"github.com/rackvane/rackvane/mib"
)

func init() { register("export", exportRFC8345Command) }

func exportRFC8345Command() *cobra.Command {
	cmd := &cobra.Command{Use: "rfc8345", Short: "Write the topology in the IETF's network model", Args: cobra.NoArgs}
	e := addExporter(cmd)
	encoding := cmd.Flags().StringP("output", "o", "json", "the `format`: json (RFC 7951) or xml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		write := map[string]func(io.Writer, datatree.Node) error{"json": datatree.WriteJSON, "xml": datatree.WriteXML}[strings.ToLower(*encoding)]
		if write == nil {
			return fmt.Errorf("--output %q: use json or xml", *encoding)
		}
		return e.export(cmd.Context(), rfc8345.Tables(), func(s *mib.Snapshot) ([]byte, error) {
			var document bytes.Buffer
			err := write(&document, rfc8345.View(s))
			return append(document.Bytes(), '\n'), err
		})
	}
	return cmd
}
