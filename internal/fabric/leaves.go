package fabric

import (
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// separator parts the texts of a leaf that holds several, such as a node's other-ids.
const separator = "|"

// JoinTexts returns the leaf that holds some texts, or nil for none. It leaves out
// one that has the separator in it, and those for which there is no room.
func JoinTexts(texts []string) *string {
	var leaf []byte
	for _, text := range texts {
		if !strings.Contains(text, separator) && len(leaf)+len(text) <= yang.MaxText {
			leaf = append(append(leaf, text...), separator...)
		}
	}

	if len(leaf) == 0 {
		return nil
	}
	return new(string(leaf[:len(leaf)-len(separator)]))
}

// SplitTexts returns the texts of a leaf that JoinTexts made.
func SplitTexts(leaf string) []string {
	if leaf == "" {
		return nil
	}
	return strings.Split(leaf, separator)
}

// Spellings returns the further names of a link's port, given its two leaves for them.
func Spellings(portID, spellings *string) (all []string) {
	if portID != nil {
		all = append(all, *portID)
	}
	if spellings != nil {
		all = append(all, SplitTexts(*spellings)...)
	}
	return all
}
