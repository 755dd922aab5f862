package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/text"
)

func qpRecordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record [TRACE.csv]",
		Short: "Write the accesses that an agent sees on a NIC, as a trace for replay",
		Long: "Write the accesses that an agent sees on a NIC, as a trace for replay, to a file or to standard\n" +
			"output. It needs the role admin, and runs until interrupted or for --duration.",
		Args: cobra.MaximumNArgs(1),
	}

	var request api.QPRecord
	c := settings.AddConnection(cmd)
	cmd.Flags().StringVar(&request.NIC, "nic", "", "the NIC's `name`, where the node has several")
	cmd.Flags().DurationVar(&request.Duration, "duration", 0, "how long to record")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		var recorded api.QPRecording
		if len(args) == 0 || args[0] == "-" {
			recorded, err = server.RecordQP(cmd.Context(), request, cmd.OutOrStdout())
		} else {
			recorded, err = recordToFile(cmd.Context(), server, request, args[0])
		}
		if err != nil {
			return err
		}

		cmd.PrintErrf("rackvane: recorded %d accesses on %s\n", recorded.Accesses, text.Clean(recorded.NIC))
		return nil
	}
	return cmd
}

// recordToFile keeps an older file if it fails before recording anything.
func recordToFile(ctx context.Context, server *client.Client, request api.QPRecord, path string) (api.QPRecording, error) {
	draft, err := userfile.Open(path, 0o666)
	if err != nil {
		return api.QPRecording{}, err
	}
	defer draft.Discard()

	recorded, err := server.RecordQP(ctx, request, draft)
	if err != nil && recorded.Accesses == 0 {
		return recorded, err
	}
	return recorded, errors.Join(err, draft.Commit())
}
