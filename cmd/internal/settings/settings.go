// Package settings reads what the commands of both binaries are given: flags, variables and a file.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// A Source gathers a command's settings. Flags outrank RACKVANE_* variables,
// which outrank the file.
type Source struct {
	Cmd *cobra.Command
	// File is empty if none is named.
	File string

	overrides []string
	flagKeys  map[string]string
}

// Add gives a command the flags that name settings.
func Add(cmd *cobra.Command) *Source {
	s := &Source{Cmd: cmd, flagKeys: map[string]string{}}
	cmd.Flags().StringVarP(&s.File, "config", "c", os.Getenv("RACKVANE_CONFIG"), "the settings `file` (YAML)")
	cmd.Flags().StringArrayVar(&s.overrides, "set", nil, "override a setting, as `KEY=VALUE` (lldp.mode=off)")
	s.Flag("cert", "tls.cert", "this end's certificate, a PEM `file`")
	s.Flag("key", "tls.key", "that certificate's key, a PEM `file`")
	s.Flag("ca", "tls.ca", "the authority that signed the other end's certificate, a PEM `file`")
	return s
}

// Flag adds a flag that overrides the setting key.
func (s *Source) Flag(name, key, usage string) {
	s.Cmd.Flags().String(name, "", usage)
	s.flagKeys[name] = key
}

// Load reads the settings anew into each of the structs.
func (s *Source) Load(structs ...any) error {
	content, err := s.Read()
	if err != nil {
		return err
	}
	return s.Decode(content, structs...)
}

// Read returns the content of the file, if one is named.
func (s *Source) Read() ([]byte, error) {
	if s.File == "" {
		return nil, nil
	}
	content, err := os.ReadFile(s.File)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	return content, nil
}

// Decode is Load, given the content of the file.
func (s *Source) Decode(content []byte, structs ...any) error {
	known := knownSettings()
	v := viper.New()
	v.SetEnvPrefix("rackvane")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_", "-", "_"))
	for key := range known.scalars("") {
		v.MustBindEnv(key)
	}

	if s.File != "" {
		tree, err := parseSettings(s.File, content, known)
		if err != nil {
			return err
		}
		if err := v.MergeConfigMap(tree); err != nil {
			return err
		}
	}

	for _, override := range s.overrides {
		key, value, hasValue := strings.Cut(override, "=")
		if !hasValue || !known.hasScalar(key) {
			return fmt.Errorf("--set %s: give KEY=VALUE, where KEY is a setting that takes a single value", key)
		}
		v.Set(key, value)
	}
	for name, key := range s.flagKeys {
		if flag := s.Cmd.Flags().Lookup(name); flag.Changed {
			v.Set(key, flag.Value.String())
		}
	}

	for _, into := range structs {
		hooks := mapstructure.ComposeDecodeHookFunc(parseScalar, mapstructure.StringToWeakSliceHookFunc(","))
		if err := v.Unmarshal(into, viper.DecodeHook(hooks)); err != nil {
			return badValue(err)
		}
	}
	return nil
}

// parseSettings returns a file's settings with every value as it was typed, so
// that YAML does not make the number 83 of a password 0123.
func parseSettings(path string, content []byte, known *setting) (map[string]any, error) {
	tree, err := parseYAML(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; write YAML, indented with spaces, with quotes around values that hold punctuation", path, err)
	}

	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if _, err := known.adopt(tree, "", dir); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tree, nil
}

// parseYAML returns the one document in a file. Its errors quote no value, since
// any may be a secret.
func parseYAML(content []byte) (tree map[string]any, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return tree, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"):
			return nil, errors.New("a value starts with * and names no anchor")
		case err != nil:
			return nil, err
		}

		switch root := document.Content[0]; {
		case root.Tag == "!!null":
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("line %d is not of the form KEY: VALUE", root.Line)
		case tree != nil:
			return nil, fmt.Errorf("line %d begins a second document, and only one is read", document.Line)
		default:
			if err := cmp.Or(keepAsTyped(root), root.Decode(&tree)); err != nil {
				return nil, err
			}
		}
	}
}

func keepAsTyped(n *yaml.Node) error {
	switch {
	case strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!"), n.Anchor != "" && n.Tag == "!!null":
		return fmt.Errorf("line %d: a value that starts with ! or & would be lost", n.Line)
	case n.Kind == yaml.ScalarNode && n.Tag != "!!null" && n.Tag != "!!merge":
		n.Tag = "!!str"
	}

	for _, child := range n.Content {
		if err := keepAsTyped(child); err != nil {
			return err
		}
	}
	return nil
}

// parseScalar reads the values for which Go's own spelling is too narrow or too lax.
func parseScalar(_, to reflect.Type, data any) (any, error) {
	typed, isText := data.(string)
	switch {
	case !isText:
	case to == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(typed, " ", "")))
		if err != nil {
			return nil, errors.New("is no duration: give a number and a unit, such as 500ms, 30s, 5m or 24h")
		}
		return duration, nil
	case to.Kind() == reflect.Bool:
		switch strings.ToLower(typed) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return nil, errors.New("must be true or false")
	case to.Kind() >= reflect.Int && to.Kind() <= reflect.Uint64 && strings.Trim(typed, "0123456789") == "":
		if typed == "" {
			return nil, errors.New("is empty: give a number, or leave it out")
		}
		return cmp.Or(strings.TrimLeft(typed, "0"), "0"), nil // 0400 is not octal.
	}
	return data, nil
}

// badValue reduces the decoder's report to its first finding.
func badValue(err error) error {
	var first *mapstructure.DecodeError
	if !errors.As(err, &first) {
		return err
	}
	var number *mapstructure.ParseError
	if errors.As(first, &number) {
		return fmt.Errorf("setting %s must be a number that fits %s, with no unit or separator", first.Name(), number.Expected.Kind())
	}
	return fmt.Errorf("setting %s %w", first.Name(), first.Unwrap())
}
