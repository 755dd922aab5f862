package topology

import (
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// republish makes rows stand in place of the old ones, and returns them as the
// store holds them.
func republish[R yang.Row](txn *mib.Txn, old, rows []R) []R {
	if len(old) == 0 {
		for _, row := range rows {
			txn.Put(row)
		}
		return rows
	}

	gone := make(map[mib.Key]R, len(old))
	for _, row := range old {
		gone[mib.KeyOf(row)] = row
	}

	for i, row := range rows {
		key := mib.KeyOf(row)
		if was, ok := gone[key]; ok && yang.TableOf(row).Equal(was, row) {
			rows[i] = was
		} else {
			txn.Put(row)
		}
		delete(gone, key)
	}

	for _, row := range gone {
		txn.Delete(row)
	}
	return rows
}

// onlyIf returns a leaf that is true or absent.
func onlyIf(set bool) *bool {
	if set {
		return yang.FlagLeaf(true)
	}
	return nil
}
