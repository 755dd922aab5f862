package grant

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/yang"
)

// MaxCount is the most entities in one request.
const MaxCount = 256

var idPattern = pattern.New(`^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,54}$`)

// A Need is what a request asks for.
type Need struct {
	ID      string          `json:"id"`
	Kind    yang.PoolKind   `json:"kind"`
	Count   int             `json:"count"`
	MinSize uint64          `json:"min-size,omitempty"`
	Model   string          `json:"model,omitempty"`
	Policy  yang.PoolPolicy `json:"policy,omitempty"`
	Lease   time.Duration   `json:"lease,omitempty"`
	Repeat  bool            `json:"repeat,omitempty"`
	Queue   bool            `json:"queue,omitempty"`

	// ReplaceOnFault is the holder's word that a fault may cost it its data.
	ReplaceOnFault bool `json:"replace-on-fault,omitempty"`
}

// HoldsData reports whether taking an entity back destroys what its holder has
// stored. A kind that is not known may.
func HoldsData(kind yang.PoolKind) bool {
	return kind != yang.PoolKindAi && kind != yang.PoolKindNetwork
}

// Suits reports whether an entity of some size and model is what a request asks for.
func Suits(size uint64, model string, minSize uint64, wantedModel string) bool {
	return size >= minSize && (wantedModel == "" || strings.EqualFold(model, wantedModel))
}

// Check refuses a need that no pool could take.
func (n Need) Check() error {
	switch {
	case !idPattern.MatchString(n.ID):
		return fmt.Errorf("id is %.80q; give 1 to 55 letters, digits and signs among _.:/-, starting with no sign", n.ID)
	case n.Kind == 0:
		return errors.New("kind is missing; give ai, memory, storage or network")
	case n.Count < 1 || n.Count > MaxCount:
		return fmt.Errorf("count is %d; ask for 1 to %d entities", n.Count, MaxCount)
	case n.Lease < 0 || n.Lease%time.Second != 0 || n.Lease > math.MaxInt32*time.Second:
		return fmt.Errorf("lease is %s; give whole seconds, such as 90s or 2h", n.Lease)
	case n.Repeat && n.Lease == 0:
		return errors.New("repeat needs a lease; give one, such as 10m")
	}
	return nil
}

// ParseKind reads a kind as users type it.
func ParseKind(s string) (yang.PoolKind, error) {
	row, err := parseEnum("kind", s)
	return row.GetKind(), err
}

// ParsePolicy reads a policy as users type it. An empty one is zero.
func ParsePolicy(s string) (yang.PoolPolicy, error) {
	if s == "" {
		return 0, nil
	}
	row, err := parseEnum("policy", s)
	return row.GetPolicy(), err
}

// parseEnum returns a request that has only the given leaf.
func parseEnum(leaf, s string) (*yang.PoolRequest, error) {
	row := new(yang.PoolRequest)
	column := yang.TableOf(row).Column(leaf)
	v, err := column.Parse(strings.ToLower(strings.TrimSpace(s)))
	if err != nil {
		return nil, fmt.Errorf("%s is %q; give one of %s", leaf, s, strings.Join(column.Enums, ", "))
	}
	column.Set(row, v)
	return row, nil
}
