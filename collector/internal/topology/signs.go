package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/devices"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/yang"
)

// signs returns what a speaker's row, and the rows about it, say of who it is.
func (s *speaker) signs() devices.Signs {
	signs := signsIn(s.row)

	switch s.row.(type) {
	case *yang.ComputeLocal:
		signs.MACs, signs.GUIDs = s.report.macs, s.report.guids
		signs.Borrowed = s.report.snapshot.Len(yang.TableFor[*yang.ComputeMember]()) > 0
	case *yang.TopologyNode, nil:
		signs.Relayed, signs.ChassisID, signs.MACs = true, s.relayedID, s.borderMACs()
	}

	if s.report.swept {
		return s.sweptSigns(signs)
	}
	return signs
}

func signsIn(row yang.Row) devices.Signs {
	switch row := row.(type) {
	case *yang.ComputeLocal:
		signs := devices.Signs{
			Own: true, Computes: row.State != 0, ChassisID: row.GetChassisId(),
			Name: row.GetName(), OtherName: row.GetAdvertisedName(), Address: row.GetManagementAddress(),
		}
		if row.CdpDeviceId != nil {
			signs.OtherIDs = []string{*row.CdpDeviceId}
		}
		return signs
	case *yang.ComputeRemote:
		return devices.Signs{
			Computes: row.State != 0, Forwards: lldpid.Forwards(row.GetEnabledCapabilities()), CDP: row.GetCdp(),
			ChassisID: row.GetChassisId(), Name: row.GetSystemName(), Address: row.GetManagementAddress(),
			Description: row.GetSystemDescription(), MACs: appendMACs(nil, row.GetPortId()),
		}
	case *yang.ComputeMember:
		return devices.Signs{Computes: true, ChassisID: row.GetChassisId(), Name: row.GetName()}
	case *yang.TopologyNode:
		return devices.Signs{
			Own: row.Source == yang.NodeSourceSelf, Computes: row.State != 0, Forwards: lldpid.Forwards(row.GetEnabledCapabilities()),
			OtherIDs: fabric.SplitTexts(row.GetOtherIds()), Name: row.GetName(), OtherName: row.GetAdvertisedName(),
			Address: row.GetManagementAddress(), Description: row.GetDescription(),
		}
	}
	return devices.Signs{}
}

// sameSigns reports whether two versions of a row agree on who its device is.
func sameSigns(a, b yang.Row) bool {
	x, y := signsIn(a), signsIn(b)
	return x.Equal(&y)
}

// appendMACs appends those of some IDs that are MACs.
func appendMACs(macs []string, ids ...string) []string {
	for _, id := range ids {
		if devices.IsMAC(id) {
			macs = append(macs, id)
		}
	}
	return macs
}

// borderMACs returns those of a domain's node's ports that another domain may hear
// under a chassis ID of their own: the ports whose far end this domain does not read.
func (s *speaker) borderMACs() (macs []string) {
	if row, _ := s.row.(*yang.TopologyNode); row == nil || row.Source != yang.NodeSourceSelf {
		return nil
	}

	for _, h := range s.hearings {
		switch link := h.row.(*yang.TopologyLink); {
		case link.SeenBy == yang.LinkWitnessA && h.from == s:
			macs = appendMACs(appendMACs(macs, link.GetAPortId()), fabric.SplitTexts(link.GetASpellings())...)
		case link.SeenBy == yang.LinkWitnessB && h.to == s:
			macs = appendMACs(appendMACs(macs, link.GetBPortId()), fabric.SplitTexts(link.GetBSpellings())...)
		}
	}

	slices.Sort(macs)
	return slices.Compact(macs)
}

// chassisID returns what a speaker's row calls it, which may be nothing.
func (s *speaker) chassisID() string {
	if s == s.report.self {
		return cmp.Or(signsIn(s.row).ChassisID, s.report.address)
	}
	return cmp.Or(s.relayedID, signsIn(s.row).ChassisID)
}

// Cables implements devices.Cabled.
func (s *speaker) Cables() []devices.Cable {
	cables := make([]devices.Cable, 0, len(s.hearings))
	for _, h := range s.hearings {
		var here, there string
		switch row := h.row.(type) {
		case *yang.ComputeRemote:
			here, there = row.GetLocalPort(), row.GetPortId()
		case *yang.TopologyLink:
			here, there = row.GetAPort(), row.GetBPort()
		}
		if h.from != s {
			here, there = there, here
		}

		peer := h.other(s)
		cables = append(cables, devices.Cable{
			Port:     portname.Physical(here),
			Place:    devices.Place{Peer: peer.chassisID(), PeerPort: portname.Physical(there)},
			PeerName: signsIn(peer.row).Name,
		})
	}
	return cables
}
