package names

import "fmt"

// An UnknownError is a name to which no node answers.
type UnknownError struct {
	Name string
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("no node is named %q; 'rackvane topology' lists them", e.Name)
}

// An AmbiguousError is a name that fits several nodes equally well.
type AmbiguousError struct {
	Name string
	// IDs are those of the nodes, sorted. There are at least two.
	IDs []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%d nodes are named %q; give a chassis ID, such as %s or %s", len(e.IDs), e.Name, e.IDs[0], e.IDs[1])
}
