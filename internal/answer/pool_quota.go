package answer

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func poolQuotaList(src source, _ api.PoolQuotaList) (*api.PoolQuotaAnswer, error) {
	s, err := src.readPool(tablesOf(&yang.PoolQuota{}, &yang.PoolStatedQuota{}))
	if err != nil {
		return nil, err
	}
	if err := NeedLedger(s); err != nil {
		return nil, err
	}

	quotas := each(slices.Collect(mib.All[*yang.PoolQuota](s)), QuotaOf)
	for row := range mib.All[*yang.PoolStatedQuota](s) {
		quotas = append(quotas, api.Quota{Host: row.GetHost(), Kind: wordOf(row.Kind), Limit: row.GetLimit(), Origin: "settings"})
	}

	slices.SortStableFunc(quotas, func(a, b api.Quota) int {
		return cmp.Or(text.CompareNatural(a.Host, b.Host), cmp.Compare(a.Kind, b.Kind))
	})
	return &api.PoolQuotaAnswer{Quotas: quotas}, nil
}

// QuotaOf converts a row.
func QuotaOf(row *yang.PoolQuota) api.Quota {
	return api.Quota{Host: row.GetHost(), Kind: wordOf(row.Kind), Limit: row.GetLimit(), Origin: "set"}
}
