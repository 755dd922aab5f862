package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func poolDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain DEVICE",
		Short: "Keep new grants off a device, given as NAME, NODE/NAME or GUID",
		Args:  cobra.ExactArgs(1),
	}
	evict := cmd.Flags().Bool("evict", false, "also take back and wipe its entities, and meet their requests elsewhere")
	undo := cmd.Flags().Bool("undo", false, "put the device back in use")
	cmd.MarkFlagsMutuallyExclusive("evict", "undo")
	c := addPoolChanger(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		devices, err := c.survey(cmd.Context(), &yang.PoolDevice{})
		if err != nil {
			return err
		}
		device, err := findPoolDevice(devices, args[0])
		if err != nil {
			return err
		}
		name, op := device.GetNode()+"/"+device.GetName(), mib.Overwrite.Op(&yang.PoolDrain{Device: device.Guid, Evict: evict})
		if *undo {
			op.Verb = mib.Remove
		}
		if err := c.write(cmd.Context(), op); err != nil {
			return err
		}
		if *undo {
			return c.print(&poolOutcome{Summary: "Device " + name + " is back in use", Entities: []poolEntityView{}})
		}
		return c.await(cmd.Context(), func(s *mib.Snapshot) (*poolOutcome, error) {
			held := viewPoolEntities(s, func(e *yang.PoolEntity) bool { return e.GetDeviceGuid() == device.GetGuid() && e.Request != nil })
			summary := fmt.Sprintf("Device %s gets no new grants, and has %s left", name, counted(len(held), "grant"))
			return &poolOutcome{Summary: summary, Entities: held, done: !*evict || len(held) == 0}, nil
		})
	}
	return cmd
}

func findPoolDevice(s *mib.Snapshot, name string) (*yang.PoolDevice, error) {
	var found []*yang.PoolDevice
	for d := range mib.All[*yang.PoolDevice](s) {
		if name == d.GetName() || name == d.GetNode()+"/"+d.GetName() || strings.EqualFold(name, d.GetGuid()) {
			found = append(found, d)
		}
	}
	switch len(found) {
	case 0:
		if gaps := poolgap.In(s); len(gaps) > 0 {
			return nil, fmt.Errorf("no device %q is in view, and %w", name, gaps[0])
		}
		return nil, fmt.Errorf("unknown device %q; 'rackvane pool list' shows them", name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d devices are named %q; give NODE/NAME or a GUID, such as %s/%s or %s",
		len(found), name, found[0].GetNode(), found[0].GetName(), found[0].GetGuid())
}
