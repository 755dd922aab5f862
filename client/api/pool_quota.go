package api

// PoolQuotaList asks a collector for its quotas.
type PoolQuotaList struct{}

func (PoolQuotaList) answeredBy(*PoolQuotaAnswer) {}

// A PoolQuotaAnswer lists quotas, by host and kind.
type PoolQuotaAnswer struct {
	Quotas []Quota `json:"quotas"`
}

// DefaultHost names, in a quota, each host that has none of its own.
const DefaultHost = "default"

// A Quota limits how many entities of a kind a host holds.
type Quota struct {
	Host  string `json:"host"`
	Kind  string `json:"kind"`
	Limit uint32 `json:"limit"`
	// Origin is settings, or set. One that is set outranks that of the settings.
	Origin string `json:"origin"`
}

// PoolQuota sets or removes the quotas of some hosts.
type PoolQuota struct {
	// Hosts is a host list, which may hold DefaultHost. A host need not be known yet.
	Hosts string
	// Kind is ai, memory, storage or network.
	Kind string
	// Limit is the most entities that each may hold. If it is nil, the quota is removed.
	Limit *uint32
}

// A QuotaOutcome is the quotas that a request has set or removed.
type QuotaOutcome struct {
	Summary string  `json:"summary"`
	Quotas  []Quota `json:"quotas"`
}
