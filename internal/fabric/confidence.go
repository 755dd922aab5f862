package fabric

import "github.com/rackvane/rackvane/yang"

// IsCertain reports whether nothing speaks against a link's being one cable between
// its two ports. A server of the first release tells no confidence, and so no doubt.
func IsCertain(confidence yang.LinkConfidence) bool {
	return confidence != yang.LinkConfidenceShared && confidence != yang.LinkConfidenceGuessed && confidence != yang.LinkConfidenceDisputed
}
