package fabric

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// ByAlias is the word of a link's evidence which says that a port was heard under a
// name that need not be its interface's.
const ByAlias = "alias"

// MayBeAlias reports whether one of a link's ends may go by another name on its own device.
func (l *Link) MayBeAlias(end End) bool {
	return end.Node.Source != yang.NodeSourceSelf && slices.Contains(strings.Fields(l.GetEvidence()), ByAlias)
}

// IsCertain reports whether nothing speaks against a link's being one cable between
// its two ports. A server of the first release tells no confidence, and so no doubt.
func IsCertain(confidence yang.LinkConfidence) bool {
	return confidence != yang.LinkConfidenceShared && confidence != yang.LinkConfidenceGuessed && confidence != yang.LinkConfidenceDisputed
}
