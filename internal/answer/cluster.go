package answer

import (
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func clusterShow(src source, _ api.ClusterShow) (*api.ClusterShowAnswer, error) {
	s, err := src.readOwn(tablesOf(&yang.ClusterLocal{}, &yang.ClusterMember{}))
	if err != nil {
		return nil, err
	}
	local := mib.Get(s, &yang.ClusterLocal{})
	if local == nil {
		return nil, Errorf(api.ErrWrongServer, "the server is no member of a cluster; ask a collector that has etcd.endpoints")
	}

	members := []api.ClusterMember{}
	for row := range mib.All[*yang.ClusterMember](s) {
		members = append(members, api.ClusterMember{
			Address:   row.GetAddress(),
			Reachable: row.GetReachable(),
			Targets:   row.GetTargets(),
			Reason:    row.GetReason(),
		})
	}

	return &api.ClusterShowAnswer{
		Member:  local.GetAddress(),
		Leader:  local.GetLeader(),
		Reason:  local.GetReason(),
		Loss:    local.GetLoss(),
		Members: members,
	}, nil
}
