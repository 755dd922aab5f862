package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/datatree"
	"github.com/rackvane/rackvane/internal/rfc8345"
	"github.com/rackvane/rackvane/southbound"
)

func init() { register("export", exportRFC8345Command) }

func exportRFC8345Command() *cobra.Command {
	cmd := &cobra.Command{Use: "rfc8345", Short: "Write the topology in the IETF's network model", Args: cobra.NoArgs}
	c := addClient(cmd)
	encoding := cmd.Flags().StringP("output", "o", "json", "the `format`: json (RFC 7951) or xml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		write := map[string]func(io.Writer, datatree.Node) error{"json": datatree.WriteJSON, "xml": datatree.WriteXML}[strings.ToLower(*encoding)]
		if write == nil {
			return fmt.Errorf("--output %q: use json or xml", *encoding)
		}
		snapshot, err := c.fetch(cmd.Context(), southbound.Query{Tables: rfc8345.Tables()})
		if err != nil {
			return err
		}
		if err := needTopology(snapshot); err != nil {
			return err
		}
		if err := write(cmd.OutOrStdout(), rfc8345.View(snapshot)); err != nil {
			return err
		}
		_, err = io.WriteString(cmd.OutOrStdout(), "\n")
		return err
	}
	return cmd
}
