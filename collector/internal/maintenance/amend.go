package maintenance

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// longest keeps a slip of the keyboard from muting a node for good.
const longest = 366 * 24 * time.Hour

// Amend is the running.Amendment of the windows. It fills in what the server sets, and
// drops the windows that have ended and those that a new one for the same part replaces.
func (k *Keeper) Amend(user string, change mib.Delta) (*mib.Snapshot, error) {
	s, now, txn := k.served.Snapshot(mib.Self), time.Now(), change.After.Begin()

	byPart := map[string][]*window{}
	for w := range mib.All[*window](change.Before) {
		switch {
		case now.Before(timeOf(w.GetUntil())):
			id := rowOf(s, w).GetId()
			byPart[id] = append(byPart[id], w)
		case windows.Equal(w, cmp.Or(mib.Get(change.After, w), w)):
			txn.Delete(w)
		}
	}

	for before, written := range mib.Changes[*window](change) {
		if written == nil {
			continue
		}

		w, err := k.complete(s, written, now)
		if err != nil {
			return nil, err
		}

		w.User = &user
		if written.User != nil && written.GetUser() != before.GetUser() { // A merge keeps the last writer's.
			w.User = new(via(written.GetUser(), user))
		}

		id := fabric.MaintenanceID(w.GetNode(), w.GetPort())
		for _, replaced := range byPart[id] {
			w.Since = new(min(w.GetSince(), replaced.GetSince()))
			txn.Delete(replaced)
		}
		byPart[id] = []*window{w}
		txn.Put(w)
	}
	return txn.Snapshot(), nil
}

// complete returns a window as it is stored, but for its user.
func (k *Keeper) complete(s *mib.Snapshot, written *window, now time.Time) (*window, error) {
	switch until := timeOf(written.GetUntil()); {
	case !until.After(now):
		return nil, mib.Refuse(mib.ErrInvalid, "the maintenance of %s would end at %s, and the collector's clock says %s; give a later end",
			written.GetSubject(), until.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	case until.Sub(now) > longest:
		return nil, mib.Refuse(mib.ErrInvalid, "maintenance lasts at most a year; take out what is gone for good with 'rackvane forget'")
	}

	f := fabric.Known(s)
	part, err := f.Find(written.GetSubject())
	if err != nil {
		return nil, mib.Refuse(mib.ErrInvalid, "%w", err)
	}
	if uncabled := part.CheckCabled(); uncabled != nil {
		var isListed bool
		if part.Port, isListed = k.listedPort(s, part); !isListed {
			return nil, mib.Refuse(mib.ErrInvalid, "%w", uncabled)
		}
	}

	w := &window{Subject: written.Subject, Until: written.Until, Reason: written.Reason, Since: new(uint32(now.Unix())), Node: part.Node.Id}
	if part.Port != "" {
		w.Port = new(part.Port)
	}
	if len(f.Directory().Matches(part.Node.GetName())) == 1 { // A namesake is no replacement.
		w.NodeName = part.Node.Name
	}
	return w, nil
}

// listedPort finds a port among those that its node lists.
func (k *Keeper) listedPort(s *mib.Snapshot, part fabric.Part) (name string, found bool) {
	tree, isRead := fabric.Trees(s).Get(part.Node.GetId())
	if !isRead {
		return "", false
	}

	ports := map[string][]string{}
	for port := range mib.All[*yang.ComputePort](k.served.Snapshot(tree)) {
		ports[port.GetName()] = []string{port.GetLongName(), port.GetPortId()}
	}
	return portname.Find(ports, part.Port)
}

// via names the login, which is known, after those for whom it says that it writes.
// However long they are, the login stays.
func via(given, login string) string {
	if given == "" {
		return login
	}

	suffix := " via " + login
	return windows.Column("user").Fit(text.Truncate(given, max(yang.MaxText-len(suffix), 0)) + suffix)
}
