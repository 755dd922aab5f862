package cluster

import (
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
)

// Fabric returns where etcd holds the fabric as built, or why this member is out of the cluster.
func (m *Member) Fabric() (ledger.Etcd, clientv3.Watcher, error) {
	if failure := m.standing.Load().failure; failure != nil {
		return ledger.Etcd{}, nil, failure
	}

	etcd := m.etcd.Load()
	return ledger.Etcd{KV: etcd, Prefix: m.site.prefix + "fabric/"}, etcd, nil
}
