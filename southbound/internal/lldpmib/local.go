package lldpmib

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

var (
	sysDescr               = snmpwire.OID{1, 3, 6, 1, 2, 1, 1, 1}
	sysName                = snmpwire.OID{1, 3, 6, 1, 2, 1, 1, 5}
	dot1dBaseBridgeAddress = snmpwire.OID{1, 3, 6, 1, 2, 1, 17, 1, 1}
)

func scalar(agent Agent, name snmpwire.OID) snmpwire.Value {
	for _, value := range agent.Walk(name) {
		return value
	}
	return snmpwire.Value{}
}

// readLocal returns what the device says of itself in LLDP.
func readLocal(agent Agent, v version) *yang.ComputeLocal {
	subtype, id := number(scalar(agent, v.local(1))), scalar(agent, v.local(2)).Octets
	supported, enabled := scalar(agent, v.local(5)), scalar(agent, v.local(6))

	var management lldpid.Management
	for index := range agent.Walk(v.local(8, 1, 3)) {
		management.Add(addressInIndex(index))
	}

	return &yang.ComputeLocal{
		ChassisId:           yang.Optional(lldpid.Chassis(int(subtype), []byte(id))),
		ChassisIdSubtype:    yang.Optional(subtype),
		Name:                yang.Optional(line(scalar(agent, v.local(3)).Octets)),
		Description:         yang.Optional(line(scalar(agent, v.local(4)).Octets)),
		Capabilities:        capabilities(supported.Octets, number(supported)),
		EnabledCapabilities: capabilities(enabled.Octets, number(enabled)),
		ManagementAddress:   management.First(),
	}
}

// completeLocal adds what other MIBs say.
func completeLocal(local *yang.ComputeLocal, agent Agent, cdp cdp, speaksLLDP bool) {
	cdpID, cdpName := lldpid.CDPDevice(cdp.deviceID)
	local.CdpDeviceId = yang.Optional(cdpID)
	if !speaksLLDP {
		local.ChassisId = local.CdpDeviceId
		local.LldpProblem = new("it serves no LLDP-MIB, so only its CDP neighbours are known")
	}

	// LLDP may go on sending the name that the device had when it started.
	advertised := local.GetName()
	local.Name = yang.Optional(cmp.Or(line(scalar(agent, sysName).Octets), advertised, cdpName))
	if advertised != local.GetName() {
		local.AdvertisedName = yang.Optional(advertised)
	}

	if local.Description == nil {
		local.Description = yang.Optional(line(scalar(agent, sysDescr).Octets))
	}
	if local.ChassisId == nil { // A bridge advertises its own address.
		if mac := macAddress(scalar(agent, dot1dBaseBridgeAddress)); mac != "" {
			local.ChassisId, local.ChassisIdSubtype = &mac, new(uint32(lldpid.ChassisMAC))
		}
	}
}
