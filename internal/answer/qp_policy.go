package answer

import (
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func qpPolicyShow(src source, _ api.QPPolicyShow) (*api.QPPolicyAnswer, error) {
	s, err := src.readOwn(tablesOf(&yang.QpCachePolicy{}, &yang.QpCacheOverride{}))
	if err != nil {
		return nil, err
	}

	policies := []api.QPPolicy{}
	for row := range mib.All[*yang.QpCachePolicy](s) {
		policies = append(policies, qpPolicyOf("", row))
	}
	for row := range mib.All[*yang.QpCacheOverride](s) {
		policies = append(policies, qpPolicyOf(row.GetNode(), qppolicy.OfOverride(row)))
	}

	slices.SortFunc(policies, func(a, b api.QPPolicy) int { return text.CompareNatural(a.Node, b.Node) })
	return &api.QPPolicyAnswer{Policies: policies}, nil
}

func qpPolicyOf(node string, row *yang.QpCachePolicy) api.QPPolicy {
	policy := api.QPPolicy{Node: node, Mode: wordOf(row.Mode), Protected: qppolicy.Protected(row)}

	// Rows are shared, so an answer must not point into one.
	if row.Threshold != nil {
		policy.Threshold = new(*row.Threshold)
	}
	if row.Hysteresis != nil {
		policy.Hysteresis = new(*row.Hysteresis)
	}
	return policy
}
