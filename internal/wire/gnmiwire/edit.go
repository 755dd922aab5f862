package gnmiwire

import (
	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/proto/gnmi_ext"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// SetRequest returns the request that has an edit's effect. The error matches
// mib.ErrInvalid.
func SetRequest(edit mib.Edit) (*gpb.SetRequest, error) {
	for _, op := range edit.Ops {
		if op.Row == nil && op.Verb == mib.Remove && op.Column == nil {
			continue
		}
		if yang.TableOf(op.Row) != op.Table {
			return nil, mib.Refuse(mib.ErrInvalid, "the edit of %s names no row", op.Table.Path())
		}
		if err := checkKeys(op.Table, op.Row); err != nil {
			return nil, mib.Refuse(mib.ErrInvalid, "%w", err)
		}
	}

	request := new(gpb.SetRequest)
	for _, op := range withoutOverridden(edit.Ops) {
		path := &gpb.Path{Elem: RowPath(op.Table, op.Row)}
		switch op.Verb {
		case mib.Remove:
			if op.Column != nil {
				path.Elem = append(path.Elem, &gpb.PathElem{Name: op.Column.Name})
			}
			request.Delete = append(request.Delete, path)
		case mib.Overwrite:
			request.Replace = append(request.Replace, &gpb.Update{Path: path, Val: IETFJSON.Wrap(IETFJSON.AppendRow(nil, op.Row))})
		case mib.Merge:
			request.Update = append(request.Update, &gpb.Update{Path: path, Val: IETFJSON.Wrap(IETFJSON.AppendRow(nil, op.Row))})
		}
	}

	if edit.Epoch != 0 {
		request.Extension = []*gnmi_ext.Extension{{Ext: &gnmi_ext.Extension_MasterArbitration{
			MasterArbitration: &gnmi_ext.MasterArbitration{ElectionId: &gnmi_ext.Uint128{Low: edit.Epoch}},
		}}}
	}
	return request, nil
}

// withoutOverridden takes out of each write what a later step undoes, and leaves
// such a write without a verb. What remains means the same in a Set's fixed
// order: deletes, replaces, updates.
func withoutOverridden(ops []mib.Op) []mib.Op {
	kept := make([]mib.Op, len(ops))
	writes := map[*yang.Table]map[mib.Key][]*mib.Op{}
	for i, op := range ops {
		kept[i] = op
		if writes[op.Table] == nil {
			writes[op.Table] = map[mib.Key][]*mib.Op{}
		}
		rows := writes[op.Table]

		if op.Row == nil {
			for _, earlier := range rows {
				override(earlier, op)
			}
			continue
		}

		key := mib.KeyOf(op.Row)
		if op.Verb != mib.Merge {
			override(rows[key], op)
		}
		if op.Verb != mib.Remove {
			rows[key] = append(rows[key], &kept[i])
		}
	}
	return kept
}

func override(earlier []*mib.Op, later mib.Op) {
	for _, write := range earlier {
		if later.Column == nil {
			write.Verb = 0
		} else if !later.Column.Key {
			write.Row = write.Table.Clone(write.Row)
			later.Column.Clear(write.Row)
		}
	}
}
