package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/targettable"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// longestList is that of targets in a summary, in bytes.
const longestList = 200

// AddTargets stores targets on a collector or a controller, all or none. It returns once
// the server lists them, which may be before they have answered.
func (c *Client) AddTargets(ctx context.Context, request api.TargetAdd) (*api.TargetOutcome, error) {
	login, err := addedTarget(request)
	if err != nil {
		return nil, err
	}

	var addresses []string
	for _, list := range request.Addresses {
		listed, err := targettable.Addresses(list, targettable.DefaultPort(request.Protocol))
		if err != nil {
			return nil, answer.Errorf(api.ErrInvalid, "%v", err)
		}
		addresses = append(addresses, listed...)
	}
	slices.SortFunc(addresses, text.CompareNatural)
	addresses = slices.Compact(addresses)
	if len(addresses) == 0 {
		return nil, answer.Errorf(api.ErrInvalid, "name what to add, as HOST or HOST:PORT")
	}

	if _, err := answer.ReadTargets(ctx, fetcher{c}, nil); err != nil { // An agent has no targets.
		return nil, err
	}

	var ops []mib.Op
	for _, address := range addresses {
		row := *login
		row.Address = &address
		ops = append(ops, mib.Overwrite.Op(&row))
	}
	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}

	var added []api.Target
	err = c.awaitTargets(ctx, func(s *mib.Snapshot) bool {
		added = nil
		for _, address := range addresses {
			row := mib.Get(s, &yang.TopologyTarget{Address: &address})
			if row == nil || !isStored(row.Origin.String()) {
				return false
			}
			added = append(added, answer.TargetOf(row))
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return &api.TargetOutcome{Summary: "Added: " + listTargets(added), Targets: added}, nil
}

// addedTarget returns a row that lacks only its address.
func addedTarget(request api.TargetAdd) (*yang.TopologyAddedTarget, error) {
	protocol, known := map[string]yang.TargetProtocol{
		"": yang.TargetProtocolGnmi, "gnmi": yang.TargetProtocolGnmi, "snmp": yang.TargetProtocolSnmp, "netconf": yang.TargetProtocolNetconf,
	}[strings.ToLower(request.Protocol)]
	if !known {
		return nil, answer.Errorf(api.ErrInvalid, "`protocol` is %q; use gnmi, snmp or netconf (an InfiniBand subnet goes in the settings)", request.Protocol)
	}
	if protocol != yang.TargetProtocolSnmp && request.Community+request.AuthPassword+request.PrivPassword != "" {
		return nil, answer.Errorf(api.ErrInvalid, "that login is for SNMP; give `protocol` snmp")
	}

	return &yang.TopologyAddedTarget{
		Protocol:     protocol,
		Username:     yang.Optional(request.Username),
		Password:     yang.Optional(request.Password),
		HostKey:      yang.Optional(request.HostKey),
		ServerName:   yang.Optional(request.ServerName),
		Plaintext:    yang.Optional(request.Plaintext),
		Community:    yang.Optional(request.Community),
		Auth:         yang.Optional(request.Auth),
		AuthPassword: yang.Optional(request.AuthPassword),
		Priv:         yang.Optional(request.Priv),
		PrivPassword: yang.Optional(request.PrivPassword),
	}, nil
}

// RemoveTargets removes targets, all or none, and with them what only they told of. It
// returns once the server shows that.
func (c *Client) RemoveTargets(ctx context.Context, request api.TargetRemove) (*api.TargetOutcome, error) {
	targets, err := answer.ReadTargets(ctx, fetcher{c}, request.Targets)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, answer.Errorf(api.ErrInvalid, "name what to remove, by its name or its address")
	}

	joined, err := answer.ReadJoined(ctx, fetcher{c})
	if err != nil {
		return nil, err
	}

	var ops []mib.Op
	for _, t := range targets {
		if !isStored(t.Origin) {
			return nil, answer.Errorf(api.ErrConflict, "nothing is removed, since %s %s", t.Address, removedElsewhere[t.Origin])
		}
		ops = append(ops, mib.Remove.Op(&yang.TopologyAddedTarget{Address: &t.Address}))
		if node := joined[t.Address]; node != nil { // So it can no longer renew.
			ops = append(ops, mib.Remove.Op(&yang.TopologyJoinedNode{Id: node.Id}))
		}
	}
	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}

	var staying []api.Target
	err = c.awaitTargets(ctx, func(s *mib.Snapshot) bool {
		staying = nil
		for _, t := range targets {
			if row := mib.Get(s, &yang.TopologyTarget{Address: &t.Address}); row != nil {
				staying = append(staying, answer.TargetOf(row))
			}
		}
		return !slices.ContainsFunc(staying, func(t api.Target) bool { return isStored(t.Origin) })
	})
	if err != nil {
		return nil, err
	}

	summary := "Removed: " + listTargets(targets)
	if len(staying) > 0 {
		summary += ". Still read, since the settings, their targets-file or discovery name them too: " + listTargets(staying)
	}
	return &api.TargetOutcome{Summary: summary, Targets: targets}, nil
}

// removedElsewhere says, by origin, what to do about a target that no client can remove.
var removedElsewhere = map[string]string{
	yang.TargetOriginSettings.String():   "is in the server's settings; delete it there, and send SIGHUP",
	yang.TargetOriginFile.String():       "is in the collector's targets-file; delete its row there",
	yang.TargetOriginDiscovered.String(): "is discovered, and would be again; narrow discovery.allow, and send SIGHUP",
}

// isStored reports whether targets of an origin are in the server's running configuration.
func isStored(origin string) bool { return removedElsewhere[origin] == "" }

func listTargets(targets []api.Target) string {
	var labels []string
	for _, t := range targets {
		labels = append(labels, cmp.Or(t.Name, t.Address))
	}

	// Addresses seldom fold into ranges.
	if list := hostlist.Compress(labels); len(list) <= longestList {
		return list
	}
	return text.Counted(len(targets), "target")
}

func (c *Client) awaitTargets(ctx context.Context, shows func(*mib.Snapshot) bool) error {
	return c.awaitShown(ctx, yang.TableFor[*yang.TopologyTarget](), "target list", shows)
}
