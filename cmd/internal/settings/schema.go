package settings

import (
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
)

// A setting is a key that some role or command takes. One file may serve several
// of them, so a key is unknown only if none does.
type setting struct {
	children map[string]*setting // Nil for a value.
	list     bool
	path     bool // Relative to the file that gives it.
	open     bool // A map, whose keys are the user's own.
}

func knownSettings() *setting {
	root := new(setting)
	for _, t := range []reflect.Type{
		reflect.TypeFor[agent.Config](), reflect.TypeFor[collector.Config](),
		reflect.TypeFor[Logging](), reflect.TypeFor[Client](),
	} {
		root.learn(t)
	}
	return root
}

// learn adds the keys of a type, from its mapstructure tags.
func (s *setting) learn(t reflect.Type) {
	switch t.Kind() {
	case reflect.Slice:
		s.list = true
		s.learn(t.Elem())
	case reflect.Pointer:
		s.learn(t.Elem())
	case reflect.Map:
		s.open = true
	case reflect.Struct:
		if s.children == nil {
			s.children = map[string]*setting{}
		}
		for field := range t.Fields() {
			switch name, option, _ := strings.Cut(field.Tag.Get("mapstructure"), ","); {
			case option == "squash":
				s.learn(field.Type)
			case name != "" && name != "-":
				if s.children[name] == nil {
					s.children[name] = &setting{path: field.Tag.Get("setting") == "path"}
				}
				s.children[name].learn(field.Type)
			}
		}
	}
}

// scalars yields the keys that a variable or a flag can give.
func (s *setting) scalars(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, child := range s.children {
			switch {
			case child.children == nil:
				if !child.open && !yield(prefix+name) {
					return
				}
			case !child.list:
				for key := range child.scalars(prefix + name + ".") {
					if !yield(key) {
						return
					}
				}
			}
		}
	}
}

func (s *setting) hasScalar(key string) bool {
	return slices.Contains(slices.Collect(s.scalars("")), strings.ToLower(key))
}

// adopt checks a value from a file in dir, and returns it with its paths made absolute.
func (s *setting) adopt(value any, key, dir string) (_ any, err error) {
	switch typed := value.(type) {
	case []any:
		if !s.list {
			return nil, fmt.Errorf("%s is not a list; remove the dashes or brackets", key)
		}
		for i := range typed {
			if typed[i], err = s.adopt(typed[i], fmt.Sprintf("%s[%d]", key, i), dir); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		if !s.open {
			err = s.adoptSection(typed, key, dir)
		}
	case string:
		if s.children != nil {
			return nil, fmt.Errorf("%s is a section; give it keys, from %s", key, s.names())
		}
		if s.path && typed != "" && !filepath.IsAbs(typed) {
			value = filepath.Join(dir, typed)
		}
	}
	return value, err
}

func (s *setting) adoptSection(section map[string]any, key, dir string) (err error) {
	if s.children == nil {
		return fmt.Errorf("%s takes a value, not a section; put quotes around a value that holds ': ' or braces", key)
	}

	seen := map[*setting]bool{}
	for _, name := range slices.Sorted(maps.Keys(section)) {
		full := strings.TrimPrefix(key+"."+name, ".")
		child := s.children[strings.ToLower(name)]
		if child == nil {
			return s.unknown(key, name, section[name] != nil)
		}
		if seen[child] {
			return fmt.Errorf("%s is given twice; keep one", full)
		}

		seen[child] = true
		if section[name], err = child.adopt(section[name], full, dir); err != nil {
			return err
		}
	}
	return nil
}

// unknown explains a name in the section key. Wrong punctuation makes a name of a
// secret, or of a part of one, so only a name that is surely meant as one is shown.
func (s *setting) unknown(key, name string, hasValue bool) error {
	full := func(name string) string { return strings.TrimPrefix(key+"."+name, ".") }
	if i := strings.IndexAny(name, ":= ."); i >= 0 && s.children[strings.ToLower(name[:i])] != nil {
		switch name[i] {
		case ':':
			return fmt.Errorf("%s needs a space after its colon", full(name[:i]))
		case '.':
			return fmt.Errorf("%s is followed by a dot; end it with a colon, and indent its keys below it", full(name[:i]))
		}
		return fmt.Errorf("%s needs a colon and a space after it", full(name[:i]))
	}

	if key != "" && !hasValue {
		return fmt.Errorf("%s has an unknown key without a value; put quotes around a value that holds a comma, and use only %s", key, s.names())
	}
	name, _, _ = strings.Cut(name, ":")
	return fmt.Errorf("unknown setting %s; the ones at this place are %s", full(name), s.names())
}

func (s *setting) names() string { return strings.Join(slices.Sorted(maps.Keys(s.children)), ", ") }
