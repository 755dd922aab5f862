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

	"github.com/rackvane/rackvane/agent/offline"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", neighborsCommand) }

func neighborsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "neighbors",
		Short: "Show LLDP neighbours, from an agent, a capture or a switch",
		Example: `  rackvane neighbors --config client.yaml
  rackvane neighbors --pcap lldp.pcapng
  rackvane neighbors --snmp leaf1:161 --community lab`,
		Args: cobra.NoArgs,
	}
	v := addViewer(cmd)
	flags := cmd.Flags()
	node := flags.String("node", "", "on a collector, the `name` of the node whose neighbours to show")
	capture := flags.String("pcap", "", "read a pcap or pcapng `file`, with no server")
	device := rackvane.Target{Protocol: "snmp"}
	flags.StringVar(&device.Address, "snmp", "", "poll the device at `HOST:PORT` (port 161 unless given) once, with no server")
	flags.StringVar(&device.Community, "community", "", "the SNMPv2c `community`; without it, the device's entry under targets in the settings applies")
	cmd.MarkFlagsMutuallyExclusive("pcap", "snmp", "server")
	cmd.MarkFlagsMutuallyExclusive("pcap", "snmp", "node")
	cmd.MarkFlagsMutuallyExclusive("pcap", "snmp", "watch")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *capture != "":
			return showCapture(v, *capture)
		case device.Address != "":
			return showPolled(cmd.Context(), v, device)
		case device.Community != "":
			return errors.New("--community is for a switch; name it with --snmp HOST:PORT")
		}
		query := tablesOf(&yang.ComputeLocal{}, &yang.ComputeRemote{})
		query.Node = *node
		return v.show(cmd.Context(), query, func(s *mib.Snapshot) (result, error) {
			if mib.Get(s, &yang.ComputeLocal{}) != nil {
				return viewNeighbors(slices.Collect(mib.All[*yang.ComputeRemote](s))), nil
			} else if *node != "" {
				return nil, fmt.Errorf("the server reads no node named %q; 'rackvane topology -o json' lists its targets", *node)
			}
			return nil, errors.New("the server is no agent; on a collector, name a node with --node")
		})
	}
	return cmd
}

func showCapture(v *viewer, path string) error {
	var cfg collector.Config
	if err := v.load(&cfg); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	capture, err := offline.ReadCapture(file, cfg.Compute.TLV)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if capture.Malformed > 0 {
		v.client.cmd.PrintErrf("rackvane: dropped %d malformed of %s\n", capture.Malformed, counted(capture.Frames, "LLDP frame"))
	}
	if capture.Truncated {
		v.client.cmd.PrintErrln("rackvane: the capture ends in the midst of a packet; what came before is shown")
	}
	return v.print(viewNeighbors(capture.Neighbors))
}

func showPolled(ctx context.Context, v *viewer, device rackvane.Target) error {
	var cfg collector.Config
	if err := v.load(&cfg); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(device.Address); err != nil {
		device.Address = net.JoinHostPort(strings.Trim(device.Address, "[]"), "161")
	}
	if device.Community == "" {
		i := slices.IndexFunc(cfg.Targets, func(t rackvane.Target) bool { return t.Address == device.Address })
		if i < 0 {
			return fmt.Errorf("no credentials for %s; give --community, or for SNMPv3 a settings file that lists it under targets", device.Address)
		}
		device = cfg.Targets[i]
		device.Protocol = "snmp"
	}
	poller, err := southbound.NewClient(southbound.Config{
		Enterprise: mib.Enterprise(cfg.SNMP.Enterprise), TLV: cfg.Compute.TLV, Log: slog.New(slog.DiscardHandler),
	}, device)
	if err != nil {
		return err
	}
	defer poller.Close()
	v.address = device.Address
	snapshot, err := v.fetchFrom(ctx, poller, tablesOf(&yang.ComputeLocal{}, &yang.ComputeRemote{}))
	if err != nil {
		return err
	}
	return v.print(viewNeighbors(slices.Collect(mib.All[*yang.ComputeRemote](snapshot))))
}

type neighborsView struct {
	Neighbors []neighborView `json:"neighbors"`
}

type neighborView struct {
	LocalPort         string        `json:"local-port"`
	ChassisID         string        `json:"chassis-id"`
	PortID            string        `json:"port-id"`
	SystemName        string        `json:"system-name"`
	SystemDescription string        `json:"system-description,omitempty"`
	PortDescription   string        `json:"port-description,omitempty"`
	ManagementAddress string        `json:"management-address,omitempty"`
	Compute           *capacityView `json:"compute,omitempty"`
}

func viewNeighbors(rows []*yang.ComputeRemote) neighborsView {
	view := neighborsView{[]neighborView{}}
	for _, r := range rows {
		view.Neighbors = append(view.Neighbors, neighborView{
			LocalPort: r.GetLocalPort(), ChassisID: r.GetChassisId(), PortID: r.GetPortId(), SystemName: r.GetSystemName(),
			SystemDescription: r.GetSystemDescription(), PortDescription: r.GetPortDescription(),
			ManagementAddress: r.GetManagementAddress(), Compute: viewCapacity(r),
		})
	}
	return view
}

func (v neighborsView) tabulate(p *page) {
	p.row(append([]any{"LOCAL PORT", "NEIGHBOUR", "CHASSIS ID", "PORT", "ADDRESS"}, capacityHeadings...)...)
	for _, n := range v.Neighbors {
		p.row(append([]any{n.LocalPort, n.SystemName, n.ChassisID, n.PortID, n.ManagementAddress}, n.Compute.cells()...)...)
	}
}
