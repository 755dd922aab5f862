package gnmi

import (
	"errors"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
)

// A scope is the part of the store that a prefix's target selects.
type scope struct {
	target string // A name in the store, mib.Self or mib.Others.
	name   string // What replies call a single target; empty if the request named none.
}

func (s *Server) scopeOf(prefix *gpb.Path) (scope, error) {
	name := prefix.GetTarget()
	switch {
	case !s.cfg.Relay && name == mib.Others:
		return scope{target: mib.Self, name: s.cfg.Name}, nil
	case !s.cfg.Relay:
		return scope{target: mib.Self, name: name}, nil
	case name == mib.Self, name == mib.Others, s.cfg.Store.Snapshot(name) != nil:
		return scope{target: name, name: name}, nil
	case name == s.cfg.Name:
		return scope{target: mib.Self, name: name}, nil
	}

	tree, err := fabric.Trees(s.cfg.Store.Snapshot(mib.Self)).Find(name)
	switch _, ambiguous := errors.AsType[*names.AmbiguousError](err); {
	case err == nil:
		return scope{target: tree, name: name}, nil
	case ambiguous:
		return scope{}, status.Error(codes.InvalidArgument, err.Error())
	case names.Fold(name) == names.Fold(s.cfg.Name):
		return scope{target: mib.Self, name: name}, nil
	}
	return scope{target: name, name: name}, nil // One that may yet come.
}

// label returns what replies call one of the scope's targets.
func (sc scope) label(target string) string {
	if sc.target == mib.Others {
		return target
	}
	return sc.name
}

// targets returns the scope's targets, or NotFound if it names an absent one.
func (sc scope) targets(store *mib.Store) ([]string, error) {
	switch {
	case sc.target == mib.Others:
		return store.Targets(), nil
	case sc.target != mib.Self && store.Snapshot(sc.target) == nil:
		return nil, status.Errorf(codes.NotFound, "no target is named %.64q; /topology/target lists the nodes that are read here", sc.name)
	}
	return []string{sc.target}, nil
}
