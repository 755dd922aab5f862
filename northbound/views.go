package northbound

import (
	"github.com/rackvane/rackvane/internal/wire/rfc8345"
	"github.com/rackvane/rackvane/northbound/internal/gnmi"
	"github.com/rackvane/rackvane/yang"
)

// hasTopology reports whether the role builds /topology, and so has its RFC 8345 view.
func (s Source) hasTopology() bool {
	return yang.RoleNamed(s.Role).Serves(yang.TableFor[*yang.TopologyNode]())
}

// gnmiViews returns the other models that a role serves through gNMI Get.
func gnmiViews(env shared) []gnmi.View {
	if !env.hasTopology() {
		return nil
	}

	const ietf = "IETF I2RS (Interface to the Routing System) Working Group"
	return []gnmi.View{{
		Models: []gnmi.Model{
			{Name: rfc8345.Network.Name, Organization: ietf, Revision: rfc8345.Network.Revision},
			{Name: rfc8345.Topology.Name, Organization: ietf, Revision: rfc8345.Topology.Revision},
			{Name: rfc8345.Augmentation.Name, Organization: "The rackvane project", Revision: rfc8345.Augmentation.Revision},
		},
		Root: rfc8345.Network.Root,
		Tree: rfc8345.View,
	}}
}
