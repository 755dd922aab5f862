package collector

import "github.com/rackvane/rackvane/mib"

// treeNames serves each target's tree under its node's name. Names need not be
// unique: the first to bring one keeps it, and the others go by their addresses.
type treeNames struct {
	served  *mib.Store
	byName  map[string]string // The address that holds each name.
	held    map[string]string // By address, the name in use.
	waiting map[string]string // By address, a wanted name that another holds.
}

func newTreeNames(served *mib.Store) treeNames {
	return treeNames{served: served, byName: map[string]string{}, held: map[string]string{}, waiting: map[string]string{}}
}

// serve publishes a target's snapshot, or withdraws it if that is nil. It returns
// the name used and, if the target gave up a node's name, the address of another
// that wants it.
func (t treeNames) serve(address, wanted string, snapshot *mib.Snapshot) (name, successor string) {
	delete(t.waiting, address)
	if snapshot != nil && wanted != "" && t.held[address] == wanted {
		t.served.Publish(wanted, snapshot)
		return wanted, ""
	}

	if snapshot != nil {
		name = t.choose(address, wanted)
		if name != wanted && t.byName[wanted] != "" {
			t.waiting[address] = wanted
		}
	}
	if old := t.held[address]; old != "" && old != name {
		delete(t.held, address)
		delete(t.byName, old)
		t.served.Publish(old, nil)
		successor = t.wanting(old)
	}

	if name != "" {
		t.byName[name], t.held[address] = address, name
		t.served.Publish(name, snapshot)
	}
	return name, successor
}

func (t treeNames) choose(address, wanted string) string {
	for _, name := range []string{wanted, address} {
		if holder := t.byName[name]; name != mib.Self && name != mib.Others && (holder == "" || holder == address) {
			return name
		}
	}
	return ""
}

func (t treeNames) wanting(name string) string {
	for address, wanted := range t.waiting {
		if wanted == name {
			return address
		}
	}
	return ""
}
