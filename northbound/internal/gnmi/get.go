package gnmi

import (
	"context"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/live"
	"github.com/rackvane/rackvane/yang"
)

var errTooLarge = status.Errorf(codes.ResourceExhausted,
	"the reply would exceed %d MiB; ask for less, or subscribe with mode ONCE", gnmiwire.MaxMessageBytes>>20)

// notificationField is the number of GetResponse's notification.
const notificationField = 1

// get returns an encoded GetResponse: a notification for each path and target,
// all from one snapshot of that target.
func (s *Server) get(ctx context.Context, request *gpb.GetRequest) ([]byte, error) {
	if err := s.checkRead(request.GetEncoding(), len(request.GetPath()), request.GetUseModels()); err != nil {
		return nil, err
	}
	asked, err := s.scopeOf(request.GetPrefix())
	if err != nil {
		return nil, err
	}

	r := &reply{request: request, views: s.cfg.Views, sampler: s.cfg.Sampler, scope: asked, writable: s.cfg.Datastore.Writable, now: time.Now()}
	targets, err := r.scope.targets(s.cfg.Store)
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		r.trees = append(r.trees, mib.Delta{Target: target, After: s.cfg.Store.Snapshot(target)})
	}

	paths := request.GetPath()
	if len(paths) == 0 {
		paths = []*gpb.Path{nil} // The prefix alone.
	}
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return nil, status.FromContextError(err).Err()
		}
		if err := r.addPath(path); err != nil {
			return nil, err
		}
	}
	return r.encoded, nil
}

// A reply encodes a GetResponse as it goes, since as messages it would take many
// times its size. It gives up as soon as it is too large.
type reply struct {
	request  *gpb.GetRequest
	views    []View
	sampler  live.Sampler
	scope    scope
	writable func(*yang.Table) bool
	trees    []mib.Delta
	now      time.Time

	encoded   []byte
	complete  int // The length of its whole notifications. The next one's updates follow.
	viewPaths int
}

func (r *reply) addPath(relative *gpb.Path) error {
	path, patterns, err := resolve(r.request.GetPrefix(), relative, r.request.GetUseModels(), r.views)
	if err != nil {
		return err
	}

	view := viewAt(r.views, path)
	if view != nil {
		r.viewPaths++
		if r.viewPaths > maxViewPaths {
			return status.Errorf(codes.InvalidArgument, "a Get may have %d paths under /%s; ask for their parent", maxViewPaths, view.Root)
		}
	}
	patterns = slices.DeleteFunc(patterns, func(p gnmiwire.Pattern) bool { return !r.wants(r.isConfig(p.Table)) })

	var tables []*yang.Table
	for _, p := range patterns {
		tables = append(tables, p.Table)
	}

	before := r.complete
	for _, tree := range r.trees {
		if view != nil {
			err = r.addView(view, path, tree.After)
		} else {
			err = r.addPatterns(patterns, r.sampler.For(tree.After, tables...))
		}
		if err == nil {
			err = r.notify(path.GetOrigin(), r.scope.label(tree.Target))
		}
		if err != nil {
			return err
		}
	}

	if r.complete == before {
		return status.Errorf(codes.NotFound, "%s has no data", gnmiwire.Describe(path))
	}
	return nil
}

// isConfig counts as state what this role only shows of another's configuration,
// so that what a client gets as configuration it can also set.
func (r *reply) isConfig(table *yang.Table) bool {
	return table.Config && (r.scope.target != mib.Self || r.writable(table))
}

func (r *reply) wants(config bool) bool {
	return r.request.GetType() == gpb.GetRequest_ALL || config == (r.request.GetType() == gpb.GetRequest_CONFIG)
}

func (r *reply) addPatterns(patterns []gnmiwire.Pattern, snapshot *mib.Snapshot) error {
	var selection gnmiwire.Selection
	var modules []*yang.Module // Those to give whole.
	room := r.room()
	for _, p := range patterns {
		selection.Add(p)
		if r.request.GetEncoding() == gpb.Encoding_PROTO || p.Level >= gnmiwire.TableLevel {
			for row := range selection.Rows(snapshot, p.Table) {
				if err := r.addRow(p, row); err != nil {
					return err
				}
			}
		} else if snapshot.Len(p.Table) > 0 {
			room = roomAfter(room, snapshot, p.Table)
			if room < 0 {
				return errTooLarge
			}
			modules = slices.Compact(append(modules, p.Table.Module))
		}
	}

	dialect := gnmiwire.DialectOf(r.request.GetEncoding())
	if len(modules) > 0 && patterns[0].Level == gnmiwire.TreeLevel {
		return r.add(nil, dialect.Wrap(dialect.AppendTree(nil, snapshot, selection.Has)))
	}
	for _, module := range modules {
		if err := r.add([]*gpb.PathElem{{Name: module.Root}}, dialect.Wrap(dialect.AppendModule(nil, snapshot, module, selection.Has))); err != nil {
			return err
		}
	}
	return nil
}

// roomAfter returns the room that a table's JSON leaves, or a negative number if
// it does not fit, without holding all of it.
func roomAfter(room int, snapshot *mib.Snapshot, table *yang.Table) int {
	var text []byte
	for _, row := range snapshot.Rows(table) {
		text = gnmiwire.PlainJSON.AppendRow(text[:0], row)
		room -= len(text)
		if room < 0 {
			break
		}
	}
	return room
}

func (r *reply) addRow(p gnmiwire.Pattern, row yang.Row) error {
	encoding, path := r.request.GetEncoding(), gnmiwire.RowPath(p.Table, row)
	if dialect := gnmiwire.DialectOf(encoding); encoding != gpb.Encoding_PROTO && p.Level < gnmiwire.LeafLevel {
		return r.add(path, dialect.Wrap(dialect.AppendRow(nil, row)))
	}

	for _, column := range p.Columns {
		if v, ok := column.Get(row); ok && !column.Secret {
			if err := r.add(append(slices.Clip(path), &gpb.PathElem{Name: column.Name}), gnmiwire.TypedValue(encoding, column, v)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reply) add(path []*gpb.PathElem, value *gpb.TypedValue) error {
	return r.merge(&gpb.Notification{Update: []*gpb.Update{{Path: &gpb.Path{Elem: path}, Val: value}}})
}

// notify closes a notification, if there are updates for one.
func (r *reply) notify(origin, target string) error {
	if len(r.encoded) == r.complete {
		return nil
	}

	rest := &gpb.Notification{Timestamp: r.now.UnixNano()}
	if origin != "" || target != "" {
		rest.Prefix = &gpb.Path{Origin: origin, Target: target}
	}
	if err := r.merge(rest); err != nil {
		return err
	}

	heading := protowire.AppendTag(nil, notificationField, protowire.BytesType)
	heading = protowire.AppendVarint(heading, uint64(len(r.encoded)-r.complete))
	if len(heading) > r.room() {
		return errTooLarge
	}
	r.encoded = slices.Insert(r.encoded, r.complete, heading...)
	r.complete = len(r.encoded)
	return nil
}

// merge adds fields to the open notification: in protobuf, messages that follow
// each other are read as one.
func (r *reply) merge(part *gpb.Notification) (err error) {
	if proto.Size(part) > r.room() {
		return errTooLarge
	}
	r.encoded, err = proto.MarshalOptions{}.MarshalAppend(r.encoded, part)
	return err
}

func (r *reply) room() int { return gnmiwire.MaxMessageBytes - len(r.encoded) }
