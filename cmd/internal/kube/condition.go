package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
)

const (
	fabricHealthy = "FabricHealthy"
	// absenceLimit is how long conditions outlast the server, so that its restart rewrites none.
	absenceLimit = 5 * time.Minute
)

var serverAway = condition{Status: metav1.ConditionUnknown, Reason: "ServerAway", Message: "rackvane's server does not answer"}

func conditionOf(n api.JudgedNode) condition {
	switch {
	case n.Fitness == api.Fit:
		return condition{Status: metav1.ConditionTrue, Reason: "Fit", Message: "no critical finding of its own, and no maintenance"}
	case n.Trouble != nil:
		return condition{Status: metav1.ConditionFalse, Reason: camelCase(n.Trouble.Kind), Message: n.Trouble.Text}
	case n.ID == "":
		return condition{Status: metav1.ConditionUnknown, Reason: "NotInFabric", Message: "no node of the fabric has this name, or several do"}
	}
	return condition{Status: metav1.ConditionUnknown, Reason: "NotJudged", Message: "its state is not known; see 'rackvane check health'"}
}

// camelCase makes LostCable of lost-cable.
func camelCase(kind string) (reason string) {
	for word := range strings.FieldsFuncSeq(kind, func(r rune) bool { return r == '-' }) {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}

// conditionWrites puts bad news first. A condition that was known becomes Unknown only
// after adapter.Patience, since the server knows no node's fitness while it starts.
func (c *Cluster) conditionWrites(nodes []*node, judged []api.JudgedNode) []write {
	verdicts := make(map[string]condition, len(judged))
	for _, n := range judged {
		verdicts[n.Name] = conditionOf(n)
	}

	var urgent, others []write
	now, doubted := c.cfg.Now(), map[string]time.Time{}
	for _, n := range nodes {
		wanted, isJudged := verdicts[n.Name]
		if wanted.Status == metav1.ConditionUnknown {
			doubted[n.Name] = cmp.Or(c.doubted[n.Name], now)
		}

		has := n.condition(fabricHealthy)
		switch {
		case !isJudged, has.says(wanted):
		case has.Status != "" && wanted.Status == metav1.ConditionUnknown && now.Sub(doubted[n.Name]) < adapter.Patience:
		case wanted.Status == metav1.ConditionFalse:
			urgent = append(urgent, c.conditionWrite(n, wanted))
		default:
			others = append(others, c.conditionWrite(n, wanted))
		}
	}

	c.heard, c.doubted = now, doubted
	return slices.Concat(urgent, others)
}

// Doubt implements adapter.Doubter.
func (c *Cluster) Doubt(ctx context.Context) error {
	c.doubted = nil
	if c.cfg.Now().Sub(c.heard) < absenceLimit {
		return nil
	}

	var writes []write
	for _, n := range c.sortedNodes() {
		if has := n.condition(fabricHealthy); has.Status != "" && has.Status != metav1.ConditionUnknown {
			writes = append(writes, c.conditionWrite(n, serverAway))
		}
	}
	return c.send(ctx, writes)
}

func (c condition) says(other condition) bool {
	return c.Status == other.Status && c.Reason == other.Reason && c.Message == other.Message
}

func (c *Cluster) conditionWrite(n *node, wanted condition) write {
	wanted.Type, wanted.LastTransitionTime = fabricHealthy, metav1.NewTime(c.cfg.Now())
	if has := n.condition(fabricHealthy); has.Status == wanted.Status {
		wanted.LastTransitionTime = has.LastTransitionTime
	}

	object, _ := n.applied()
	object["status"] = map[string]any{"conditions": []condition{wanted}}
	return write{node: n.Name, what: "condition", send: func(ctx context.Context) error {
		return c.patch(ctx, n.Name, types.ApplyPatchType, metav1.PatchOptions{Force: new(true)}, object, "status")
	}}
}
