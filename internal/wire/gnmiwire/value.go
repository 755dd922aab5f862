package gnmiwire

import (
	"fmt"
	"strconv"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/yang"
)

// Encodings lists those in which values can be written.
func Encodings() []gpb.Encoding {
	return []gpb.Encoding{gpb.Encoding_JSON, gpb.Encoding_JSON_IETF, gpb.Encoding_PROTO}
}

// DialectOf returns the dialect of a JSON encoding.
func DialectOf(encoding gpb.Encoding) Dialect { return encoding == gpb.Encoding_JSON_IETF }

// Wrap returns JSON text as a value.
func (d Dialect) Wrap(text []byte) *gpb.TypedValue {
	if d == IETFJSON {
		return &gpb.TypedValue{Value: &gpb.TypedValue_JsonIetfVal{JsonIetfVal: text}}
	}
	return &gpb.TypedValue{Value: &gpb.TypedValue_JsonVal{JsonVal: text}}
}

// TypedValue returns a leaf's value in an encoding.
func TypedValue(encoding gpb.Encoding, column *yang.Column, v yang.Value) *gpb.TypedValue {
	if encoding != gpb.Encoding_PROTO {
		dialect := DialectOf(encoding)
		return dialect.Wrap(dialect.AppendValue(nil, column, v))
	}

	switch column.Kind {
	case yang.String, yang.Enum:
		return &gpb.TypedValue{Value: &gpb.TypedValue_StringVal{StringVal: column.Format(v)}}
	case yang.Binary:
		return &gpb.TypedValue{Value: &gpb.TypedValue_BytesVal{BytesVal: []byte(v.Text)}}
	case yang.Bool:
		return &gpb.TypedValue{Value: &gpb.TypedValue_BoolVal{BoolVal: v.Number != 0}}
	}
	return &gpb.TypedValue{Value: &gpb.TypedValue_UintVal{UintVal: v.Number}}
}

// JSONOf returns a value's text if it is JSON of either dialect.
func JSONOf(value *gpb.TypedValue) ([]byte, bool) {
	switch v := value.GetValue().(type) {
	case *gpb.TypedValue_JsonVal:
		return v.JsonVal, true
	case *gpb.TypedValue_JsonIetfVal:
		return v.JsonIetfVal, true
	}
	return nil, false
}

// parseValue reads a leaf from any scalar or JSON value that spells it.
func parseValue(column *yang.Column, value *gpb.TypedValue) (yang.Value, error) {
	if raw, ok := JSONOf(value); ok {
		return parseJSONValue(column, raw)
	}

	switch v := value.GetValue().(type) {
	case *gpb.TypedValue_StringVal:
		return column.Parse(v.StringVal)
	case *gpb.TypedValue_AsciiVal:
		return column.Parse(v.AsciiVal)
	case *gpb.TypedValue_UintVal:
		return column.Parse(strconv.FormatUint(v.UintVal, 10))
	case *gpb.TypedValue_IntVal:
		return column.Parse(strconv.FormatInt(v.IntVal, 10))
	case *gpb.TypedValue_BoolVal:
		return column.Parse(strconv.FormatBool(v.BoolVal))
	case *gpb.TypedValue_BytesVal:
		if column.Kind == yang.Binary {
			octets := yang.Value{Text: string(v.BytesVal)}
			return octets, column.Check(octets)
		}
	}
	return yang.Value{}, fmt.Errorf("%s takes a scalar of its own type, or JSON, in the field val", column.Path())
}
