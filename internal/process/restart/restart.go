// Package restart tells the operator which changed settings a reload leaves as they were.
package restart

import (
	"log/slog"
	"reflect"
	"slices"
	"strings"
)

// Warn logs the keys, but not the values, in which two structs of settings differ.
// It passes over the reloaded keys, and over embedded structs, which have their own owner.
func Warn[C any](log *slog.Logger, started, read C, reloaded ...string) {
	if keys := changed(reflect.ValueOf(started), reflect.ValueOf(read), "", reloaded); len(keys) > 0 {
		log.Warn("these changed settings take a restart", "settings", strings.Join(keys, ", "))
	}
}

func changed(a, b reflect.Value, prefix string, reloaded []string) (keys []string) {
	for i := range a.NumField() {
		name, _, _ := strings.Cut(a.Type().Field(i).Tag.Get("mapstructure"), ",")
		switch key, was, is := prefix+name, a.Field(i), b.Field(i); {
		case name == "" || name == "-" || slices.Contains(reloaded, key):
		case was.Kind() == reflect.Struct:
			keys = append(keys, changed(was, is, key+".", reloaded)...)
		case !reflect.DeepEqual(was.Interface(), is.Interface()):
			keys = append(keys, key)
		}
	}
	return keys
}
