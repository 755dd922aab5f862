package answer

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func tokenList(src source, _ api.TokenList) (*api.TokenListAnswer, error) {
	s, err := src.readTopology(tablesOf(&yang.TopologyJoinToken{}, &yang.TopologyJoinedNode{}, &yang.TopologyRoute{}))
	if err != nil {
		return nil, err
	}
	if readsDomains(s) {
		return nil, Errorf(api.ErrWrongServer, "a controller knows no tokens; ask the domain's collector")
	}

	joined := map[string]int{}
	for node := range mib.All[*yang.TopologyJoinedNode](s) {
		joined[node.GetToken()]++
	}

	tokens := []api.Token{}
	for row := range mib.All[*yang.TopologyJoinToken](s) {
		token := api.Token{ID: row.GetId(), State: "valid", Expires: timeOf(row.Expires), Nodes: joined[row.GetId()], Note: row.GetNote()}
		if row.GetRevoked() {
			token.State = "revoked"
		} else if !time.Now().Before(token.Expires) {
			token.State = "expired"
		}
		tokens = append(tokens, token)
	}

	slices.SortStableFunc(tokens, func(a, b api.Token) int { return a.Expires.Compare(b.Expires) })
	return &api.TokenListAnswer{Tokens: tokens}, nil
}
