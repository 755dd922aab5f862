package devices

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric/names"
)

// An InfiniBand sweep gives an account of each switch and of each adapter. A switch is
// its GUID. An adapter is part of the host whose agent reports its GUID, or else of the
// one machine that has the name in its description. The adapters of a host that nothing
// else tells of share an ID, which is made of that name.

// asSwept corrects the account of a switch or of an adapter.
func (a *Account) asSwept() {
	a.otherIDs = nil
	switch {
	case a.Forwards:
		a.name = "" // Its management port on Ethernet is no part of the subnet.
	case a.name != "":
		a.id = hostID(a.name, a.Domain)
	}
}

// hostID parts the hosts of two domains, which may well both have a node001.
func hostID(name, domain string) string {
	if domain == "" {
		return idColumn.Fit(name)
	}
	return idColumn.Fit(name + "@" + domain)
}

func isSwept(a *Account) bool { return a.Swept }

// identifySwept is Identify for accounts of which some are a sweep's.
func identifySwept(accounts []*Account) []string {
	others := slices.DeleteFunc(slices.Clone(accounts), isSwept)

	var otherIDs []string
	if len(others) > 0 {
		otherIDs = Identify(others)
	}

	ids, next := make([]string, len(accounts)), 0
	for i, a := range accounts {
		if a.Swept {
			ids[i] = hostOf(a, others, otherIDs)
		} else {
			ids[i] = otherIDs[next]
			next++
		}
	}
	return ids
}

// hostOf returns the ID of an adapter's node, given the other accounts with theirs.
func hostOf(adapter *Account, others []*Account, ids []string) string {
	hasGUID := func(a *Account) bool {
		return slices.ContainsFunc(adapter.GUIDs, func(guid string) bool { return slices.Contains(a.GUIDs, guid) })
	}
	hasName := func(a *Account) bool {
		return isTelling(adapter.name) && slices.ContainsFunc(a.names(), func(name string) bool { return names.Same(name, adapter.name) })
	}

	// A host's BMC may go by its name too, and the agent is surely not that.
	for _, fits := range []func(*Account) bool{hasGUID, func(a *Account) bool { return a.Computes && hasName(a) }, hasName} {
		var found []string
		for i, a := range others {
			if fits(a) && !slices.Contains(found, ids[i]) {
				found = append(found, ids[i])
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return adapter.id
}
