package openconfig

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
)

// bare removes a module's name or prefix.
func bare(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// decode returns a value as encoding/json would, or nil if it is of no use.
func decode(typed *gpb.TypedValue) (value any, _ error) {
	if raw, ok := gnmiwire.JSONOf(typed); ok && len(raw) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return nil, fmt.Errorf("it sent malformed JSON: %w", err)
		}
		return value, nil
	}

	switch v := typed.GetValue().(type) {
	case *gpb.TypedValue_StringVal:
		return v.StringVal, nil
	case *gpb.TypedValue_AsciiVal:
		return v.AsciiVal, nil
	case *gpb.TypedValue_BytesVal:
		return base64.StdEncoding.EncodeToString(v.BytesVal), nil
	case *gpb.TypedValue_BoolVal:
		return v.BoolVal, nil
	case *gpb.TypedValue_UintVal:
		return strconv.FormatUint(v.UintVal, 10), nil
	case *gpb.TypedValue_IntVal:
		return strconv.FormatInt(v.IntVal, 10), nil
	case *gpb.TypedValue_DoubleVal:
		return strconv.FormatFloat(v.DoubleVal, 'f', -1, 64), nil
	case *gpb.TypedValue_LeaflistVal:
		var items []any
		for _, element := range v.LeaflistVal.GetElement() {
			items = append(items, element.GetStringVal())
		}
		return items, nil
	}
	return nil, nil
}

func scalar(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return strings.Clone(text.Shorten(value, maxTextBytes)), true
	case json.Number, bool:
		return strings.Clone(text.Shorten(fmt.Sprint(value), maxTextBytes)), true
	}
	return "", false
}

// addressStep returns the one step that stands for a path into an addressList. Its
// key is that of the entry, or empty for the list as a whole.
func addressStep(path []*gpb.PathElem) step {
	s := step{name: bare(path[0].GetName())}
	for _, element := range path {
		if keys := slices.Sorted(maps.Values(element.GetKey())); len(keys) > 0 {
			s.keys[0], _ = scalar(strings.Join(keys, " "))
		}
	}
	return s
}

// addressesIn returns the IP addresses in a value of any depth.
func addressesIn(value any) (found []string) {
	switch value := value.(type) {
	case string:
		for word := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
			if _, err := netip.ParseAddr(word); err == nil {
				found = append(found, word)
			}
		}
	case []any:
		for _, item := range value {
			found = append(found, addressesIn(item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, addressesIn([]any{name, value[name]})...)
		}
	}
	return slices.Compact(found)
}
