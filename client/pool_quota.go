package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// SetQuota sets or removes quotas on a collector, all or none, and returns once its ledger
// has that. A lower limit takes back a host's newest ai and network entities.
func (c *Client) SetQuota(ctx context.Context, request api.PoolQuota) (*api.QuotaOutcome, error) {
	kind, err := grant.ParseKind(request.Kind)
	if err != nil {
		return nil, answer.Errorf(api.ErrInvalid, "%v", err)
	}

	before, err := c.readPool(ctx, yang.TableFor[*yang.PoolQuota](), yang.TableFor[*yang.PoolHost]())
	if err != nil {
		return nil, err
	}
	if err := answer.NeedLedger(before); err != nil {
		return nil, err
	}

	spelled := []string{api.DefaultHost}
	for row := range mib.All[*yang.PoolQuota](before) {
		if row.Kind == kind {
			spelled = append(spelled, row.GetHost())
		}
	}
	hosts, err := keysOf(request.Hosts, spelled)
	if err != nil {
		return nil, err
	}

	var ops []mib.Op
	outcome := &api.QuotaOutcome{}
	for _, host := range hosts {
		row, verb := &yang.PoolQuota{Host: &host, Kind: kind, Limit: request.Limit}, mib.Overwrite
		if request.Limit == nil {
			row, verb = mib.Get(before, row), mib.Remove
		}
		if row == nil {
			return nil, answer.Errorf(api.ErrNotFound, "no quota of kind %s was set for %s; 'rackvane pool quota list' shows them, "+
				"and one in the settings is removed there", kind, host)
		}
		ops, outcome.Quotas = append(ops, verb.Op(row)), append(outcome.Quotas, answer.QuotaOf(row))
	}
	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}

	outcome.Summary = fmt.Sprintf("Removed the quota of kind %s: %s", kind, hostlist.Compress(hosts))
	if request.Limit != nil {
		outcome.Summary = fmt.Sprintf("A quota of %d of kind %s: %s", *request.Limit, kind, hostlist.Compress(hosts)) +
			mention("Not yet hosts of the pool", unknownHosts(before, hosts))
	}
	return outcome, nil
}

func unknownHosts(pool *mib.Snapshot, hosts []string) []string {
	var known names.Index[bool]
	for host := range mib.All[*yang.PoolHost](pool) {
		known.Put(host.GetGuid(), host.GetName(), true)
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return host == api.DefaultHost || len(known.Matches(host)) > 0 })
}
