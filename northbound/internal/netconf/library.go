package netconf

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	goyang "github.com/openconfig/goyang/pkg/yang"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/internal/wire/rfc8345"
	"github.com/rackvane/rackvane/yang"
)

const capabilityPrefix = "urn:ietf:params:netconf:capability:"

var (
	monitoring  = ietf("ietf-netconf-monitoring", "2010-10-04")
	yangLibrary = ietf("ietf-yang-library", "2016-06-21")
)

func ietf(name, revision string) *yang.Module {
	return &yang.Module{Name: name, Namespace: "urn:ietf:params:xml:ns:yang:" + name, Revision: revision}
}

// A schema is a module that the server implements or imports.
type schema struct {
	*yang.Module
	features   []string
	importOnly bool
	source     string // Empty if get-schema cannot serve it.
}

// A library is what the server says of its model. It does not change.
type library struct {
	schemas      []*schema
	setID        string
	capabilities []string
}

// ValidateSchemas refuses a folder that cannot serve as Config.Schemas.
func ValidateSchemas(folder fs.FS) error {
	_, err := newLibrary(true, folder)
	return err
}

func newLibrary(networks bool, ietfSources fs.FS) (*library, error) {
	features := []string{"writable-running", "rollback-on-error"}
	l := &library{schemas: []*schema{
		{Module: wire.Base, features: features}, {Module: monitoring}, {Module: yangLibrary},
		{Module: ietf("ietf-inet-types", "2013-07-15"), importOnly: true},
		{Module: ietf("ietf-yang-types", "2013-07-15"), importOnly: true},
	}}

	modules := append(yang.Modules(), wire.Extension)
	if networks {
		modules = append(modules, rfc8345.Network, rfc8345.Topology, rfc8345.Augmentation)
	}
	for _, module := range modules {
		l.schemas = append(l.schemas, &schema{Module: module})
	}

	if err := l.load(yang.Sources()); err != nil {
		return nil, err
	}
	if ietfSources != nil {
		if err := l.load(ietfSources); err != nil {
			return nil, fmt.Errorf("netconf.schema-dir: %w; name a folder that holds the IETF's YANG modules", err)
		}
	}

	var announced []string
	for _, s := range l.schemas {
		announced = append(announced, s.capability())
	}
	l.setID = text.Digest(announced...)

	l.capabilities = []string{wire.Base10, wire.Base11, wire.Notifications, wire.Interleave}
	for _, feature := range features {
		l.capabilities = append(l.capabilities, capabilityPrefix+feature+":1.0")
	}
	l.capabilities = append(l.capabilities, capabilityPrefix+"yang-library:1.0?revision="+yangLibrary.Revision+"&module-set-id="+l.setID)
	l.capabilities = append(l.capabilities, announced...)
	return l, nil
}

// load takes the text of the modules that lack it from NAME@REVISION.yang or
// NAME.yang, anywhere in a folder.
func (l *library) load(folder fs.FS) error {
	found := false
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		for _, s := range l.schemas {
			if s.source != "" || (entry.Name() != s.Name+".yang" && entry.Name() != s.Name+"@"+s.Revision+".yang") {
				continue
			}

			source, err := fs.ReadFile(folder, path)
			if err != nil {
				return err
			}
			if newestRevision(string(source)) == s.Revision {
				s.source, found = strings.TrimPrefix(string(source), "\ufeff"), true
			}
		}
		return nil
	})

	if err == nil && !found {
		return errors.New("none of the modules in the YANG library is there, in its revision")
	}
	return err
}

func newestRevision(source string) (newest string) {
	statements, _ := goyang.Parse(strings.TrimPrefix(source, "\ufeff"), "") // A file that is no YANG has no revision.
	for _, module := range statements {
		for _, statement := range module.SubStatements() {
			if statement.Keyword == "revision" {
				newest = max(newest, statement.Argument)
			}
		}
	}
	return newest
}

func (s *schema) capability() string {
	capability := s.Namespace + "?module=" + s.Name + "&revision=" + s.Revision
	if s.features != nil {
		capability += "&features=" + strings.Join(s.features, ",")
	}
	return capability
}

// modulesState returns the YANG library (RFC 7895).
func (l *library) modulesState() datatree.Node {
	modules := datatree.ListOf("module", slices.Values(l.schemas), func(members []datatree.Node, s *schema) []datatree.Node {
		members = append(members, datatree.Key("name", s.Name), datatree.Key("revision", s.Revision), datatree.Leaf("namespace", s.Namespace))
		for _, feature := range s.features {
			members = append(members, datatree.Leaf("feature", feature))
		}
		if s.importOnly {
			return append(members, datatree.Leaf("conformance-type", "import"))
		}
		return append(members, datatree.Leaf("conformance-type", "implement"))
	})
	return datatree.Group("modules-state", datatree.Leaf("module-set-id", l.setID), modules).In(yangLibrary)
}

func (s *session) getSchema(r request) (datatree.Node, error) {
	name, version, format := r.parameters["identifier"].Word(), r.parameters["version"].Word(), r.parameters["format"].Word()
	if format != "" && format != "yang" && !strings.HasSuffix(format, ":yang") {
		return datatree.Node{}, invalidValue("the only format is yang")
	}

	for _, known := range s.server.library.schemas {
		switch {
		case known.Name != name || (version != "" && version != known.Revision):
		case known.source == "":
			return datatree.Node{}, invalidValue("%s is the IETF's; to serve it, set netconf.schema-dir to a folder that holds it", name)
		default:
			return datatree.Leaf("data", known.source).In(monitoring), nil
		}
	}
	return datatree.Node{}, invalidValue("there is no such schema; /netconf-state/schemas lists them")
}
