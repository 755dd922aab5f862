package answer

import (
	"context"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// ReadBuilt returns the fabric as built, and those of its parts that a host list names. That may be empty.
func ReadBuilt(ctx context.Context, from Reader, list string) (*fabric.Fabric, []fabric.Part, error) {
	s, err := source{ctx: ctx, reader: from}.readTopology(fabric.BuiltTables())
	if err != nil {
		return nil, nil, err
	}
	if !fabric.Remembers(s) {
		return nil, nil, Errorf(api.ErrWrongServer, "the server is of a release that remembers nothing")
	}

	built := fabric.Built(s)
	if list == "" {
		return built, nil, nil
	}

	parts, err := built.FindAll(list)
	if err != nil {
		return nil, nil, nameError(err)
	}
	for _, part := range parts {
		if err := part.CheckCabled(); err != nil {
			return nil, nil, Errorf(api.ErrNotFound, "%v", err)
		}
	}
	return built, parts, nil
}

// ReadTroubled returns, by kind of finding, the IDs of the nodes that have one, shown or hidden.
func ReadTroubled(ctx context.Context, from Reader) (map[string]map[string]bool, error) {
	s, err := source{ctx: ctx, reader: from}.readTopology(findingTables)
	if err != nil {
		return nil, err
	}

	troubled := map[string]map[string]bool{}
	note := func(row health.Row) {
		if troubled[row.GetKind()] == nil {
			troubled[row.GetKind()] = map[string]bool{}
		}
		troubled[row.GetKind()][row.GetNode()] = true
	}

	for row := range mib.All[*yang.TopologyFinding](s) {
		note(row)
	}
	for row := range mib.All[*yang.TopologyEffect](s) {
		note(row)
	}
	return troubled, nil
}
