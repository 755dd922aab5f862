package netconf

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (s *session) editConfig(ctx context.Context, r request) error {
	if err := namesRunning(r.parameters["target"]); err != nil {
		return err
	}
	if option := r.parameters["test-option"].Word(); option != "" && option != "test-then-set" && option != "set" {
		return notSupported("test-option can be test-then-set or set; every edit is checked, and then applied")
	}
	if option := r.parameters["error-option"].Word(); option != "" && option != "stop-on-error" && option != "rollback-on-error" {
		return notSupported("error-option can be stop-on-error or rollback-on-error; every edit is all or nothing")
	}

	byDefault := action(cmp.Or(r.parameters["default-operation"].Word(), string(merge)))
	if byDefault != merge && byDefault != replace && byDefault != none {
		return invalidValue("default-operation must be merge, replace or none")
	}

	p := plan{writable: s.server.Datastore.Writable}
	for _, parameter := range r.extensions {
		if err := p.readExtension(parameter); err != nil {
			return err
		}
	}
	if err := p.readConfig(r.parameters["config"], byDefault); err != nil {
		return err
	}
	return s.carryOut(ctx, &p)
}

func (s *session) copyConfig(ctx context.Context, r request) error {
	if err := namesRunning(r.parameters["target"]); err != nil {
		return err
	}

	source := r.parameters["source"].Children
	if len(source) != 1 || !source[0].Is(wire.Base, "config") {
		return invalidValue("source must hold <config>, since running is the only datastore")
	}

	p := plan{writable: s.server.Datastore.Writable}
	if err := p.readConfig(source[0], replace); err != nil {
		return err
	}
	return s.carryOut(ctx, &p)
}

func (s *session) carryOut(ctx context.Context, p *plan) error {
	if p.conditions == nil && p.emptied == nil {
		return s.server.Datastore.Edit(ctx, s.login, s.id, p.edit)
	}
	return s.server.Datastore.EditAlone(ctx, s.login, s.id, func() (mib.Edit, error) {
		return p.against(s.server.Store.Snapshot(mib.Self))
	})
}

// A plan is an edit-config: an edit, and what in it depends on the present rows.
type plan struct {
	writable   func(*yang.Table) bool
	edit       mib.Edit
	conditions []condition
	emptied    []*yang.Table // Those whose rows go first, if they have any.
}

// A condition is that something exists, or does not, before the edit.
type condition struct {
	module *yang.Module
	path   string
	exists func(*mib.Snapshot) bool
	wanted bool
}

func (p *plan) against(running *mib.Snapshot) (mib.Edit, error) {
	for _, c := range p.conditions {
		switch exists := c.exists(running); {
		case exists && !c.wanted:
			return mib.Edit{}, wire.Errorf(wire.ApplicationLayer, "data-exists", "%s exists; use merge or replace to change it", c.path).At(c.module, c.path)
		case !exists && c.wanted:
			return mib.Edit{}, wire.Errorf(wire.ApplicationLayer, "data-missing", "%s has no such data; get-config shows what there is", c.path).At(c.module, c.path)
		}
	}

	edit := p.edit
	for _, table := range p.emptied {
		// Naming a table without need could bring a second editor into the edit.
		if running.Len(table) > 0 {
			edit.Ops = slices.Insert(edit.Ops, 0, mib.Op{Verb: mib.Remove, Table: table})
		}
	}
	return edit, nil
}

// readExtension reads a parameter of rackvane-netconf.
func (p *plan) readExtension(parameter *wire.Element) (err error) {
	switch parameter.Name.Local {
	case "epoch":
		if p.edit.Epoch, err = strconv.ParseUint(parameter.Word(), 10, 64); err != nil {
			return invalidValue("epoch must be an unsigned whole number")
		}
	case "clear":
		root, name, _ := strings.Cut(strings.TrimPrefix(parameter.Word(), "/"), "/")
		table := yang.Find(root, name)
		if table == nil {
			return invalidValue("clear must be the path of a table, such as /topology/added-target")
		}
		p.edit.Ops = append(p.edit.Ops, mib.Op{Verb: mib.Remove, Table: table})
	default:
		return unknown(wire.ProtocolLayer, parameter, wire.Extension, "epoch", "clear")
	}
	return nil
}
