package devices

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
)

// giveIDs gives each device an ID of its own, and returns that of each account. A target
// keeps its chassis ID among strangers; any others that share one add what parts them.
func giveIDs(devices []*device, accounts []*Account) []string {
	rivals := map[string][]*device{}
	for _, d := range devices {
		id := d.id()
		rivals[id] = append(rivals[id], d)
	}

	of := make(map[*Account]string, len(accounts))
	for id, devices := range rivals {
		for i, id := range distinguish(id, devices) {
			for _, a := range devices[i].accounts {
				of[a] = id
			}
		}
	}

	ids := make([]string, len(accounts))
	for i, a := range accounts {
		ids[i] = of[a]
	}
	return ids
}

// id returns the best of the device's IDs: its own, the agent's, a MAC that
// comes with a name, any MAC, LLDP's. Of equals it takes the lowest.
func (d *device) id() string {
	rank := func(a *Account) int {
		return slices.Index([]bool{a.Own, a.Computes, IsMAC(a.id) && a.name != "", IsMAC(a.id), !a.nameIsID, true}, true)
	}

	told := slices.DeleteFunc(slices.Clone(d.accounts), func(a *Account) bool { return a.id == "" })
	if len(told) == 0 {
		return d.own[0].Origin
	}
	return slices.MinFunc(told, func(a, b *Account) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.id, b.id)) }).id
}

func distinguish(id string, rivals []*device) []string {
	ids := slices.Repeat([]string{id}, len(rivals))
	if len(rivals) == 1 {
		return ids
	}

	owners, namesakes := 0, map[string]int{}
	for _, d := range rivals {
		owners += count(len(d.own) > 0)
		namesakes[d.accounts[0].name]++
	}

	for i, d := range rivals {
		switch a := d.accounts[0]; {
		case a.Own && owners == 1:
		case a.name != "" && namesakes[a.name] == 1:
			ids[i] = text.Shorten(id+"@"+a.name, maxIDBytes)
		case a.Own:
			ids[i] = text.Shorten(id+"@"+a.Origin, maxIDBytes)
		default:
			ids[i] = text.Shorten(id+"@"+text.Digest(a.name, a.Address), maxIDBytes)
		}
	}
	return ids
}
