package ports

import "github.com/rackvane/rackvane/yang"

// Swept returns a port as a sweep names it, or by its own name if the list has its GUID.
// Only an adapter's port has one.
func (l *List) Swept(name, guid string) Port {
	p := Port{Name: name, ID: name, Key: name, Own: true}
	if guid == "" {
		return p
	}

	p.ID, p.Key = guid, guid
	if own := l.withGUID(guid); own.GetName() != "" && own.GetName() != name {
		p.Name, p.Spellings = own.GetName(), &name
	}
	return p
}

func (l *List) withGUID(guid string) *yang.ComputePort {
	for i := range l.Len() {
		if l.rows[i].GetGuid() == guid {
			return l.rows[i]
		}
	}
	return nil
}
