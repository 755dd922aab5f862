package gnmi

import (
	"context"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/rackvane/rackvane/internal/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var errTooLarge = status.Errorf(codes.ResourceExhausted,
	"the reply would exceed %d MiB; ask for less, or subscribe with mode ONCE", gnmiwire.MaxMessageBytes>>20)

// Get answers with a notification for each path and target, all from one
// snapshot of that target.
func (s *Server) Get(ctx context.Context, request *gpb.GetRequest) (*gpb.GetResponse, error) {
	if err := s.checkRead(request.GetEncoding(), len(request.GetPath()), request.GetUseModels()); err != nil {
		return nil, err
	}
	r := &reply{request: request, views: s.cfg.Views, scope: s.scopeOf(request.GetPrefix()), writable: s.cfg.Datastore.Writable, now: time.Now()}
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
	return &gpb.GetResponse{Notification: r.notifications}, nil
}

// A reply gathers a GetResponse, and gives up as soon as it is too large.
type reply struct {
	request  *gpb.GetRequest
	views    []View
	scope    scope
	writable func(*yang.Table) bool
	trees    []mib.Delta
	now      time.Time

	updates       []*gpb.Update // Of the notification that comes next.
	notifications []*gpb.Notification
	size          int
	viewPaths     int
}

func (r *reply) addPath(relative *gpb.Path) error {
	path, patterns, err := resolve(r.request.GetPrefix(), relative, r.request.GetUseModels())
	if err != nil {
		return err
	}
	view := viewAt(r.views, path)
	if len(patterns) == 0 && view == nil {
		return status.Errorf(codes.NotFound, "%s is not in the model; 'rackvane yang' writes it", gnmiwire.Describe(path))
	}
	if view != nil {
		if r.viewPaths++; r.viewPaths > maxViewPaths {
			return status.Errorf(codes.InvalidArgument, "a Get may have %d paths under /%s; ask for their parent", maxViewPaths, view.Root)
		}
	}
	patterns = slices.DeleteFunc(patterns, func(p gnmiwire.Pattern) bool { return !r.wants(r.isConfig(p.Table)) })

	before := len(r.notifications)
	for _, tree := range r.trees {
		if view != nil {
			err = r.addView(view, path, tree.After)
		} else {
			err = r.addPatterns(patterns, tree.After)
		}
		if err == nil {
			err = r.notify(path.GetOrigin(), r.scope.label(tree.Target))
		}
		if err != nil {
			return err
		}
	}
	if len(r.notifications) == before {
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
	for _, p := range patterns {
		selection.Add(p)
		if r.request.GetEncoding() == gpb.Encoding_PROTO || p.Level >= gnmiwire.TableLevel {
			for row := range selection.Rows(snapshot, p.Table) {
				if err := r.addRow(p, row); err != nil {
					return err
				}
			}
		} else if snapshot.Len(p.Table) > 0 {
			if !r.fits(snapshot, p.Table) {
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

// fits reports whether a table's JSON is within the limit, without holding all of it.
func (r *reply) fits(snapshot *mib.Snapshot, table *yang.Table) bool {
	var text []byte
	size := r.size
	for _, row := range snapshot.Rows(table) {
		text = gnmiwire.PlainJSON.AppendRow(text[:0], row)
		if size += len(text); size > gnmiwire.MaxMessageBytes {
			return false
		}
	}
	return true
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
	update := &gpb.Update{Path: &gpb.Path{Elem: path}, Val: value}
	r.updates = append(r.updates, update)
	return r.count(update)
}

// notify closes a notification, if there are updates for one.
func (r *reply) notify(origin, target string) error {
	if len(r.updates) == 0 {
		return nil
	}
	notification := &gpb.Notification{Timestamp: r.now.UnixNano()}
	if origin != "" || target != "" {
		notification.Prefix = &gpb.Path{Origin: origin, Target: target}
	}
	err := r.count(notification)
	notification.Update, r.updates = r.updates, nil
	r.notifications = append(r.notifications, notification)
	return err
}

func (r *reply) count(part proto.Message) error {
	const tagAndLength = 5
	if r.size += tagAndLength + proto.Size(part); r.size > gnmiwire.MaxMessageBytes {
		return errTooLarge
	}
	return nil
}
