package devices

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

var (
	idColumn   = yang.ColumnFor[*yang.TopologyNode]("id")
	maxIDBytes = idColumn.MaxLength
)

// Signs are what one report says about who a device is.
type Signs struct {
	// Own is true if the device speaks for itself, and Relayed if a domain has
	// already told it from the others that it knows.
	Own, Relayed bool
	// Computes is true if it sends a compute field, and so runs the agent.
	Computes bool
	// Forwards is true if it is heard to be a bridge or a router.
	Forwards bool
	// Borrowed is true if it stands for other machines, under their gateway's ID.
	Borrowed bool
	CDP      bool
	// Swept is true for a switch or an adapter of an InfiniBand subnet. Only these tell their Domain.
	Swept  bool
	Domain string

	ChassisID, Name, Address, Description string
	OtherIDs                              []string
	OtherName                             string
	// MACs are those of its ports, as far as the report tells.
	MACs []string
	// GUIDs are those of an adapter, or of an agent's InfiniBand ports.
	GUIDs []string
}

// Equal reports whether two reports say the same.
func (s *Signs) Equal(o *Signs) bool {
	return s.Own == o.Own && s.Relayed == o.Relayed &&
		s.Computes == o.Computes && s.Forwards == o.Forwards && s.Borrowed == o.Borrowed && s.CDP == o.CDP &&
		s.ChassisID == o.ChassisID && s.Name == o.Name && s.OtherName == o.OtherName &&
		s.Address == o.Address && s.Description == o.Description &&
		slices.Equal(s.OtherIDs, o.OtherIDs) && slices.Equal(s.MACs, o.MACs) && slices.Equal(s.GUIDs, o.GUIDs)
}

// A Cable is one that a report gives a device. A port that is not known is "".
type Cable struct {
	Port     string
	Place    // Its far end.
	PeerName string
}

// A Place is a port of another device.
type Place struct{ Peer, PeerPort string }

func (p Place) compare(other Place) int {
	return cmp.Or(strings.Compare(p.Peer, other.Peer), strings.Compare(p.PeerPort, other.PeerPort))
}

// Cabled tells a device's cables. It is asked only when the signs leave a doubt.
type Cabled interface{ Cables() []Cable }

// An Account is one report's word on one device.
type Account struct {
	Origin string // The address of the report's target.
	cabled Cabled
	*reading
}

// A reading is some signs, with what follows from them. Accounts share it, so it never changes.
type reading struct {
	Signs

	// id is the chassis ID or what stands in for it, and name the folded name.
	id, name string
	// otherIDs are those that are the device's alone.
	otherIDs []string
	// nameIsID is true if the device is known by nothing better than its name.
	nameIsID bool
}

// NewAccount returns the account that has these signs.
func NewAccount(origin string, signs Signs, cabled Cabled) Account {
	a := Account{Origin: origin, cabled: cabled, reading: &reading{Signs: signs, id: signs.ChassisID, nameIsID: signs.CDP}}
	if IsName(signs.Name) {
		a.name = names.Fold(signs.Name)
	}

	switch {
	case signs.Relayed || IsMAC(a.id):
		a.nameIsID = false
	case isCommonID(a.id):
		a.id, a.nameIsID = a.standIn()
	case a.name == "" && !signs.Own: // Some switches list a CDP neighbour among LLDP's.
		_, name := lldpid.CDPDevice([]byte(a.id))
		a.name, a.nameIsID = names.Fold(name), true
	}

	a.id = text.Shorten(a.id, maxIDBytes)
	for _, id := range signs.OtherIDs {
		if !strings.HasPrefix(a.id, id+"@") && (IsMAC(id) || !isCommonID(id)) {
			a.otherIDs = append(a.otherIDs, id)
		}
	}

	if a.Swept {
		a.asSwept()
	}
	return a
}

// standIn returns the best sign that there is in place of a useless chassis ID.
func (a *Account) standIn() (id string, isName bool) {
	tellsNone := a.ChassisID == "" || a.ChassisID == zeroMAC
	switch {
	case a.Own && (tellsNone || !isTelling(a.name)):
		return "", false
	case !tellsNone && isTelling(a.name):
		return a.name, true
	case len(a.MACs) > 0:
		return a.MACs[0], false
	case isTellingAddress(a.Address):
		return a.Address, false
	case tellsNone && a.name == "":
		return "", false
	}

	for _, c := range a.cabled.Cables() {
		return cmp.Or(a.name, a.ChassisID) + "@" + text.Digest(c.Peer, c.PeerPort), false
	}
	return "", false
}

// Anonymous reports whether the account is hearsay that identifies nobody. Such
// a one is not for Identify.
func (a *Account) Anonymous() bool { return a.id == "" && !a.Own }

// Equal reports whether two accounts are the same but for their cables.
func (a *Account) Equal(other *Account) bool { return a.Origin == other.Origin && a.readsAs(other) }

func (a *Account) readsAs(other *Account) bool {
	return a.id == other.id && a.Signs.Equal(&other.Signs)
}

// ShareWith saves the memory of the account's signs, if another has the same.
func (a *Account) ShareWith(other *Account) {
	if a.readsAs(other) {
		a.reading = other.reading
	}
}

// ID returns what the account alone would call its device.
func (a *Account) ID() string { return cmp.Or(a.id, a.Origin) }

func (a *Account) ids() []string { return append([]string{a.id}, a.otherIDs...) }

// names returns the folded names under which the device may be heard.
func (a *Account) names() (all []string) {
	if a.name != "" {
		all = append(all, a.name)
	}
	if IsName(a.OtherName) {
		all = append(all, names.Fold(a.OtherName))
	}
	return all
}

// compare orders accounts by what they say: those of one ID and name together,
// and the nameless after the others.
func (a *Account) compare(b *Account) int {
	if order := cmp.Or(
		strings.Compare(a.id, b.id),
		strings.Compare(b.name, a.name),
		strings.Compare(a.Address, b.Address),
		strings.Compare(a.Origin, b.Origin),
	); order != 0 {
		return order
	}

	return cmp.Or(
		strings.Compare(a.ChassisID, b.ChassisID),
		strings.Compare(a.Description, b.Description),
		slices.Compare(a.MACs, b.MACs),
	)
}
