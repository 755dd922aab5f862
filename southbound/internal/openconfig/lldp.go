package openconfig

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"hash/crc32"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// The names of openconfig-lldp-types, in the order in which IEEE 802.1AB numbers them.
var (
	chassisTypes = []string{"CHASSIS_COMPONENT", "INTERFACE_ALIAS", "PORT_COMPONENT", "MAC_ADDRESS", "NETWORK_ADDRESS", "INTERFACE_NAME", "LOCAL"}
	portTypes    = []string{"INTERFACE_ALIAS", "PORT_COMPONENT", "MAC_ADDRESS", "NETWORK_ADDRESS", "INTERFACE_NAME", "AGENT_CIRCUIT_ID", "LOCAL"}
	capabilities = []string{
		"OTHER", "REPEATER", "MAC_BRIDGE", "WLAN_ACCESS_POINT", "ROUTER", "TELEPHONE",
		"DOCSIS_CABLE_DEVICE", "STATION_ONLY", "C_VLAN", "S_VLAN", "TWO_PORT_MAC_RELAY",
	}
)

// local returns what the switch says of itself in lldp, and under its host name.
func local(lldp *node, hostname string) []*yang.ComputeLocal {
	leaf := func(name string) string { return cmp.Or(lldp.leaf("state", name), lldp.leaf("config", name)) }

	row := &yang.ComputeLocal{
		Name:              clean(cmp.Or(hostname, leaf("system-name"))),
		Description:       clean(leaf("system-description")),
		ManagementAddress: managementAddresses(lldp).First(),
	}
	if advertised := clean(leaf("system-name")); advertised != nil && *advertised != row.GetName() {
		row.AdvertisedName = advertised
	}
	row.ChassisId, row.ChassisIdSubtype = identifier(leaf("chassis-id"), leaf("chassis-id-type"), chassisTypes, lldpid.Chassis)
	if yang.TableOf(row).Equal(row, new(yang.ComputeLocal)) {
		return nil
	}
	return []*yang.ComputeLocal{row}
}

// neighbors returns a row for each of a port's neighbours. Of several entries
// for one neighbour, the one sent last counts.
func neighbors(port *node, tlv compute.TLV) []*yang.ComputeRemote {
	latest := map[string]*node{}
	for _, entry := range port.at("neighbors").entries() {
		if row := remote(entry); row.ChassisId != nil {
			id := row.GetChassisId() + "\x00" + row.GetPortId()
			if rival := latest[id]; rival == nil || rival.at("state", "chassis-id").seen <= entry.at("state", "chassis-id").seen {
				latest[id] = entry
			}
		}
	}

	var rows []*yang.ComputeRemote
	taken := indexes{}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		row := remote(latest[id])
		row.Index = new(taken.of(id))
		if capacity, ok := capacityOf(latest[id], tlv); ok {
			capacity.Fill(row)
		}
		rows = append(rows, row)
	}
	return rows
}

func remote(entry *node) *yang.ComputeRemote {
	state := entry.at("state")
	row := &yang.ComputeRemote{
		SystemName:        clean(state.leaf("system-name")),
		SystemDescription: clean(state.leaf("system-description")),
		PortDescription:   clean(state.leaf("port-description")),
	}

	management := managementAddresses(entry)
	row.ManagementAddress, row.OtherManagementAddresses = management.First(), management.Others()
	row.ChassisId, row.ChassisIdSubtype = identifier(state.leaf("chassis-id"), state.leaf("chassis-id-type"), chassisTypes, lldpid.Chassis)
	row.PortId, row.PortIdSubtype = identifier(state.leaf("port-id"), state.leaf("port-id-type"), portTypes, lldpid.Port)
	if ttl, err := strconv.ParseUint(state.leaf("ttl"), 10, 16); err == nil {
		row.Ttl = new(uint32(ttl))
	}

	for keys, capability := range entry.at("capabilities").entries() {
		if bit := slices.Index(capabilities, keys[0]); bit >= 0 {
			row.Capabilities = new(row.GetCapabilities() | 1<<bit)
			if capability.leaf("state", "enabled") == "true" {
				row.EnabledCapabilities = new(row.GetEnabledCapabilities() | 1<<bit)
			}
		}
	}
	return row
}

func identifier(spelled, kind string, kinds []string, format func(int, []byte) string) (id *string, subtype *uint32) {
	if spelled == "" {
		return nil, nil
	}
	number := 1 + slices.Index(kinds, strings.ToUpper(bare(kind)))
	if number != lldpid.Unknown {
		subtype = new(uint32(number))
	}

	// OpenConfig's IDs are text: six characters are not a MAC's six octets.
	if len(spelled) == 6 {
		number = lldpid.Unknown
	}
	return new(format(number, []byte(spelled))), subtype
}

// managementAddresses returns a system's IP addresses, wherever the device keeps them.
func managementAddresses(system *node) (all lldpid.Management) {
	for _, parent := range []*node{system.at("state"), system} {
		for _, name := range []string{"management-address", "management-addresses", "mgmt-addresses"} {
			for _, list := range parent.named(name) {
				for word := range strings.FieldsSeq(list.value) {
					ip, _ := netip.ParseAddr(word)
					all.Add(ip)
				}
			}
		}
	}
	return all
}

func capacityOf(entry *node, wanted compute.TLV) (compute.Capacity, bool) {
	for keys, tlv := range entry.at("custom-tlvs").entries() {
		oui, err := compute.ParseOUI(keys[1])
		if err == nil && keys[0] == "127" && oui == wanted.OUI && subtypeIs(keys[2], wanted.Subtype) {
			capacity, err := compute.Decode(octets(tlv.leaf("state", "value")))
			return capacity, err == nil
		}
	}
	return compute.Capacity{}, false
}

// subtypeIs reads a subtype, which the model leaves as free text: decimal, or
// else hexadecimal.
func subtypeIs(spelled string, subtype uint8) bool {
	n, err := strconv.ParseUint(spelled, 10, 8)
	if err != nil {
		n, err = strconv.ParseUint(strings.TrimPrefix(strings.ToLower(spelled), "0x"), 16, 8)
	}
	return err == nil && n == uint64(subtype)
}

var hexPunctuation = strings.NewReplacer("0x", "", ":", "", ",", "", "-", "", " ", "")

// octets reads a compute field. The model says binary, which is base64 in text;
// hexadecimal is taken too, since at 16 octets the two cannot be confused.
func octets(spelled string) []byte {
	field, err := base64.StdEncoding.DecodeString(spelled)
	if err != nil || len(field) != compute.FieldSize {
		if field, err = hex.DecodeString(hexPunctuation.Replace(spelled)); err != nil {
			return nil
		}
	}
	return field
}

func clean(s string) *string {
	if s == "" {
		return nil
	}
	return new(text.Truncate(text.Clean(s), maxTextBytes))
}

// indexes numbers names, since OpenConfig does not. A number depends on the name
// alone, so it outlasts a reconnect, unless two names collide.
type indexes map[uint32]bool

func (taken indexes) of(name string) uint32 {
	index := crc32.ChecksumIEEE([]byte(name))>>2 + 1
	for taken[index] {
		index++
	}
	taken[index] = true
	return index
}
