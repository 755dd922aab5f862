package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/offline"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", neighborsCommand) }

func neighborsCommand() *cobra.Command {
	v := newViewer(&api.Neighbors{}, tabulateNeighbors).watchable()
	cmd := v.Cmd
	cmd.Short += ", from an agent, a capture or a switch"
	cmd.Example = `  rackvane neighbors --config client.yaml
  rackvane neighbors --pcap lldp.pcapng
  rackvane neighbors --snmp leaf1:161 --community lab`

	flags := cmd.Flags()
	capture := flags.String("pcap", "", "read a pcap or pcapng `file`, with no server")
	device := flags.String("snmp", "", "poll the device at `HOST:PORT` (port 161 unless given) once, with no server")
	community := flags.String("community", "", "the SNMPv2c `community`; without it, the device's entry under targets in the settings applies")
	cmd.MarkFlagsMutuallyExclusive("pcap", "snmp", "server")
	cmd.MarkFlagsMutuallyExclusive("pcap", "snmp", "node")
	cmd.MarkFlagsMutuallyExclusive("pcap", "snmp", "watch")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var (
			heard *api.NeighborsAnswer
			err   error
		)
		switch {
		case *capture != "":
			heard, err = readCapture(v.Source, *capture)
		case *device != "":
			heard, err = pollSwitch(cmd.Context(), v.Connection, *device, *community)
		case *community != "":
			err = errors.New("--community is for a switch; name it with --snmp HOST:PORT")
		default:
			return v.run(v.print)
		}

		if err != nil {
			return err
		}
		return v.print(heard)
	}
	return cmd
}

func readCapture(given *settings.Source, path string) (*api.NeighborsAnswer, error) {
	var cfg collector.Config
	if err := given.Load(&cfg); err != nil {
		return nil, err
	}

	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	capture, err := offline.ReadCapture(file, cfg.Compute.TLV)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	if capture.Malformed > 0 {
		given.Cmd.PrintErrf("rackvane: dropped %d malformed of %s\n", capture.Malformed, text.Counted(capture.Frames, "LLDP frame"))
	}
	if capture.Truncated {
		given.Cmd.PrintErrln("rackvane: the capture ends in the midst of a packet; what came before is shown")
	}
	return answer.Neighbors(slices.Values(capture.Neighbors)), nil
}

func pollSwitch(ctx context.Context, c *settings.Connection, address, community string) (*api.NeighborsAnswer, error) {
	var cfg collector.Config
	if err := c.Load(&cfg); err != nil {
		return nil, err
	}
	device, err := snmpTarget(cfg.Targets, address, community)
	if err != nil {
		return nil, err
	}

	poller, err := southbound.NewClient(southbound.Config{
		Enterprise: mib.Enterprise(cfg.SNMP.Enterprise),
		TLV:        cfg.Compute.TLV,
		Log:        slog.New(slog.DiscardHandler),
	}, device)
	if err != nil {
		return nil, err
	}
	defer poller.Close()

	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	polled, err := poller.Fetch(ctx, southbound.Query{Tables: answer.LLDPTables()})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("%s: no complete answer in %s; check the address, or raise --timeout", device.Address, c.Timeout)
	case err != nil:
		return nil, err
	}
	return answer.Neighbors(mib.All[*yang.ComputeRemote](polled)), nil
}

// snmpTarget takes the credentials from the listed targets, unless a community is given.
func snmpTarget(listed []rackvane.Target, address, community string) (rackvane.Target, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), "161")
	}

	device := rackvane.Target{Address: address, Community: community}
	if community == "" {
		i := slices.IndexFunc(listed, func(t rackvane.Target) bool { return t.Address == address })
		if i < 0 {
			return device, fmt.Errorf("no credentials for %s; give --community, or for SNMPv3 a settings file that lists it under targets", address)
		}
		device = listed[i]
	}

	device.Protocol = "snmp"
	return device, nil
}

func tabulateNeighbors(p *page, heard *api.NeighborsAnswer) {
	p.row(append([]any{"LOCAL PORT", "NEIGHBOUR", "CHASSIS ID", "PORT", "ADDRESS"}, capacityHeadings...)...)
	for _, n := range heard.Neighbors {
		p.row(append([]any{n.LocalPort, n.SystemName, n.ChassisID, n.PortID, n.ManagementAddress}, capacityCells(n.Compute)...)...)
	}
	if heard.Stale {
		p.linef("")
		p.linef("The node is silent, and this is what it last heard.")
	}
}
