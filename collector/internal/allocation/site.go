package allocation

// A Site is where an entity is, by name. An agent that has lost its state reports
// the same hardware under new GUIDs, and only the site shows that it is the same.
type Site struct {
	Node   string `json:"node"`
	Device string `json:"device"`
	Name   string `json:"name"`
}

// locate files an entity where its device, or else its grant, says that it is.
func (e *Engine) locate(x *entity) {
	var site Site
	if x.owner != nil && x.Name != "" {
		site = Site{x.owner.Name, x.DeviceName, x.Name}
	} else if x.owner == nil && x.grant != nil {
		site = x.grant.Site
	}
	if site == x.site {
		return
	}
	for _, other := range x.aliases {
		other.aliases = without(other.aliases, x)
		e.shelve(other)
		e.touch(other)
	}
	if e.sites[x.site] == x {
		if delete(e.sites, x.site); len(x.aliases) > 0 {
			e.sites[x.site] = x.aliases[0]
		}
	}
	x.site, x.aliases = site, nil
	if first := e.sites[site]; first != nil {
		x.aliases = append([]*entity{first}, first.aliases...)
		for _, other := range x.aliases {
			other.aliases = append(other.aliases, x)
		}
	} else if site != (Site{}) {
		e.sites[site] = x
	}
}

// predecessor returns the grant that x's hardware may still have under an
// earlier GUID, or nil.
func (x *entity) predecessor() *Grant {
	for _, other := range x.aliases {
		if other.owner == nil && other.grant != nil {
			return other.grant
		}
	}
	return nil
}

// forgotten reports whether x's agent now reports the hardware under another GUID.
func (x *entity) forgotten() bool {
	for _, other := range x.aliases {
		if x.owner == nil && other.owner != nil {
			return true
		}
	}
	return false
}
