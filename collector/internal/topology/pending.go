package topology

import "github.com/rackvane/rackvane/internal/worklist"

// pending holds what awaits each stage of Flush. A stage adds only to later ones.
type pending struct {
	sign     worklist.List[*speaker] // Their signs, or their cables, may have changed.
	identify set[digest]             // A speaker that sought them has changed or gone.
	file     []*hearing              // They are new, or one of their speakers is now another node.
	merge    worklist.List[*node]    // Their claims or their position have changed.
	read     worklist.List[*pair]    // Their hearings, or one of their nodes, have changed.
	judge    []*lead                 // They are new, or have lost a rival.
	link     worklist.List[*pair]    // Their leads, or the verdicts on them, have changed.
	aside    set[string]             // The IDs of rows of /topology/set-aside.
	publish  worklist.List[*node]    // Their row, their segment or their links have changed.
	attach   worklist.List[*node]    // The segments beside them have changed.
}

func newPending() pending {
	return pending{
		sign:    worklist.New(func(s *speaker) *bool { return &s.toSign }),
		merge:   worklist.New(func(n *node) *bool { return &n.toMerge }),
		read:    worklist.New(func(p *pair) *bool { return &p.toRead }),
		link:    worklist.New(func(p *pair) *bool { return &p.toLink }),
		publish: worklist.New(func(n *node) *bool { return &n.toPublish }),
		attach:  worklist.New(func(n *node) *bool { return &n.toAttach }),
	}
}
