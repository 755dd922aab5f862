package answer

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/targettable"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// targetTables have the targets, and the names that the silent ones once gave, or joined with.
var targetTables = tablesOf(&yang.TopologyTarget{}, &yang.TopologyBuiltTarget{}, &yang.TopologyBuiltNode{}, &yang.TopologyJoinedNode{})

func targetList(src source, _ api.TargetList) (*api.TargetListAnswer, error) {
	s, err := src.readTopology(targetTables, tablesOf(&yang.TopologyTargetFile{}))
	if err != nil {
		return nil, err
	}

	list := &api.TargetListAnswer{Targets: namedTargets(s)}
	if file := mib.Get(s, &yang.TopologyTargetFile{}); file != nil {
		list.File = &api.TargetFile{Path: file.GetPath(), Targets: file.GetTargets(), Reason: file.GetReason()}
	}
	return list, nil
}

func namedTargets(s *mib.Snapshot) []api.Target {
	targets, joined := each(slices.Collect(mib.All[*yang.TopologyTarget](s)), TargetOf), joinedNodes(s)
	for i, t := range targets {
		node := mib.Get(s, &yang.TopologyBuiltTarget{Address: &t.Address}).GetNode()
		if cmp.Or(t.Name, t.Address) == t.Address && node != "" {
			targets[i].Name = mib.Get(s, &yang.TopologyBuiltNode{Id: &node}).GetName()
		}
		if node := joined[t.Address]; node != nil && cmp.Or(targets[i].Name, t.Address) == t.Address {
			targets[i].Name = node.GetName()
		}
	}

	// The collector takes up new nodes in batches, a moment after they have joined.
	for address, node := range joined {
		if mib.Get(s, &yang.TopologyTarget{Address: &address}) == nil {
			targets = append(targets, TargetOf(&yang.TopologyTarget{
				Address: &address, Name: node.Name, Protocol: yang.TargetProtocolGnmi, Origin: yang.TargetOriginJoined, State: yang.TargetStateConnecting,
			}))
		}
	}

	slices.SortFunc(targets, func(a, b api.Target) int { return text.CompareNatural(a.Address, b.Address) })
	return targets
}

// isAwaited reports whether a node last answered at a target that does not answer now.
func isAwaited(s *mib.Snapshot, node string) bool {
	for built := range mib.All[*yang.TopologyBuiltTarget](s) {
		if built.GetNode() != node {
			continue
		}
		if t := mib.Get(s, &yang.TopologyTarget{Address: built.Address}); t != nil && t.State != yang.TargetStateFresh {
			return true
		}
	}
	return false
}

func joinedNodes(s *mib.Snapshot) map[string]*yang.TopologyJoinedNode {
	byAddress := map[string]*yang.TopologyJoinedNode{}
	for row := range mib.All[*yang.TopologyJoinedNode](s) {
		byAddress[row.GetAddress()] = row
	}
	return byAddress
}

// ReadJoined returns the nodes that have joined, by their addresses.
func ReadJoined(ctx context.Context, from Reader) (map[string]*yang.TopologyJoinedNode, error) {
	s, err := source{ctx: ctx, reader: from}.readOwn(tablesOf(&yang.TopologyJoinedNode{}))
	if err != nil {
		return nil, err
	}
	return joinedNodes(s), nil
}

// TargetOf converts a row.
func TargetOf(row *yang.TopologyTarget) api.Target {
	return api.Target{
		Address:  row.GetAddress(),
		Protocol: wordOf(row.Protocol),
		Name:     row.GetName(),
		Origin:   wordOf(row.Origin),
		State:    wordOf(row.State),
		Reason:   row.GetReason(),
	}
}

// ReadTargets comes before a write that names targets. Each word of the host lists is an
// address, a node's name, or the host of one address.
func ReadTargets(ctx context.Context, from Reader, lists []string) ([]api.Target, error) {
	s, err := source{ctx: ctx, reader: from}.readTopology(targetTables)
	if err != nil {
		return nil, err
	}

	var byName, byHost names.Index[api.Target]
	for _, t := range namedTargets(s) {
		host, _, _ := net.SplitHostPort(t.Address)
		byName.Put(t.Address, t.Name, t)
		byHost.Put(t.Address, host, t)
	}

	var found []api.Target
	seen := map[string]bool{}
	for _, list := range lists {
		words := []string{list} // A name is free text, so one may look like a list.
		if len(byName.Matches(list)) == 0 {
			if words, err = targettable.Expand(list); err != nil {
				return nil, nameError(err)
			}
		}

		for _, word := range words {
			t, err := findTarget(&byName, &byHost, word)
			if err != nil {
				return nil, err
			}
			if !seen[t.Address] {
				found, seen[t.Address] = append(found, t), true
			}
		}
	}
	return found, nil
}

func findTarget(byName, byHost *names.Index[api.Target], word string) (api.Target, error) {
	t, err := byName.Find(word)
	if errors.As(err, new(*names.UnknownError)) {
		t, err = byHost.Find(word)
	}

	if ambiguous, is := errors.AsType[*names.AmbiguousError](err); is {
		return t, Errorf(api.ErrAmbiguous, "%q fits %d targets; give an address, such as %s or %s", word, len(ambiguous.IDs), ambiguous.IDs[0], ambiguous.IDs[1])
	}
	if err != nil {
		return t, Errorf(api.ErrNotFound, "no target has the name or the address %q; 'rackvane target list' shows them", word)
	}
	return t, nil
}
