package openconfig

import "maps"

// A shape is the part of a schema node that we read. A leaf has no children.
type shape struct {
	keys     []string
	children map[string]*shape
}

type shapes = map[string]*shape

func container(children shapes) *shape { return &shape{children: children} }

func leaves(names ...string) *shape {
	children := shapes{}
	for _, name := range names {
		children[name] = new(shape)
	}
	return container(children)
}

// with adds children to a container.
func (s *shape) with(more shapes) *shape {
	maps.Copy(s.children, more)
	return s
}

// entry returns a list whose entries hold their keys and the children.
func entry(keys []string, children shapes) *shape {
	return &shape{keys: keys, children: leaves(keys...).with(children).children}
}

// list returns the container that, in OpenConfig's style, holds one list.
func list(name string, keys []string, children shapes) *shape {
	return container(shapes{name: entry(keys, children)})
}

// addressList holds management addresses. Releases of the model and vendors make it
// a leaf, a leaf-list, a list or a container of one, so only its IP addresses are kept.
var addressList = new(shape)

var schema = container(shapes{
	"lldp":       lldpShape(),
	"system":     container(shapes{"config": leaves("hostname"), "state": leaves("hostname")}),
	"interfaces": interfacesShape(),
	"qos":        qosShape(),
})

// lldpShape leaves out counters and ages, so that their changes cost nothing.
func lldpShape() *shape {
	system := func(more ...string) *shape {
		return leaves(append(more, "chassis-id", "chassis-id-type", "system-name", "system-description")...).
			with(shapes{"management-address": addressList, "management-addresses": addressList})
	}

	return container(shapes{
		"config":         system(),
		"state":          system(),
		"mgmt-addresses": addressList,
		"interfaces": list("interface", []string{"name"}, shapes{
			"config": leaves("name", "enabled"),
			"state":  leaves("name", "enabled", "port-description"),
			"neighbors": list("neighbor", []string{"id"}, shapes{
				"state":          system("port-id", "port-id-type", "port-description", "ttl"),
				"mgmt-addresses": addressList,
				"capabilities":   list("capability", []string{"name"}, shapes{"state": leaves("name", "enabled")}),
				"custom-tlvs":    list("tlv", []string{"type", "oui", "oui-subtype"}, shapes{"state": leaves("value")}),
			}),
		}),
	})
}

func interfacesShape() *shape {
	return list("interface", []string{"name"}, shapes{
		"config": leaves("description", "enabled", "mtu"),
		"state": leaves("type", "ifindex", "description", "enabled", "admin-status", "oper-status", "mtu", "last-change").with(shapes{
			"counters": leaves(
				"in-octets", "out-octets", "in-pkts", "out-pkts", "in-discards", "out-discards", "in-errors", "out-errors",
				"in-fcs-errors", "carrier-transitions", "link-transitions", "ecn-marked-pkts", "last-clear",
			),
		}),
		"subinterfaces": list("subinterface", []string{"index"}, shapes{"state": leaves("ifindex")}),
		"ethernet": container(shapes{
			"config": leaves("aggregate-id"),
			"state": leaves("mac-address", "hw-mac-address", "port-speed", "negotiated-port-speed", "aggregate-id").with(shapes{
				"counters": leaves("in-crc-errors", "in-symbol-error", "in-mac-pause-frames", "out-mac-pause-frames"),
			}),
		}),
	})
}

func qosShape() *shape {
	return container(shapes{"interfaces": list("interface", []string{"interface-id"}, shapes{
		"output": container(shapes{"queues": list("queue", []string{"name"}, shapes{"state": leaves("ecn-marked-pkts")})}),

		// PFC has no standard place. This is Cumulus's.
		"switch-priority": entry([]string{"priority"}, shapes{
			"state": container(shapes{"counters": leaves("in-pause-pkts", "out-pause-pkts")}),
		}),
	})})
}
