package httpapi

import (
	"reflect"
	"strings"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
)

// An object is a part of the description.
type object = map[string]any

// describe returns the API's description in OpenAPI 3.0, made from the questions' types.
func describe() object {
	named := schemas{}
	paths := object{}
	for _, kind := range answer.Kinds {
		method := "get"
		if IsPosted(pathOf(kind)) {
			method = "post"
		}
		paths[pathOf(kind)] = object{method: named.operation(kind)}
	}

	return object{
		"openapi": "3.0.3",
		"info": object{
			"title":       "rackvane",
			"version":     "1",
			"description": "The read-only questions of a collector or a controller. Each answers as its command does. Later releases add fields.",
		},
		"paths": paths,
		// The empty choice is a client certificate, or a loopback listener without a login.
		"security": []object{{"password": []string{}}, {}},
		"components": object{
			"schemas":         named,
			"securitySchemes": object{"password": object{"type": "http", "scheme": "basic"}},
		},
	}
}

// schemas holds the schema of each struct, by the name of its type.
type schemas map[string]object

func (named schemas) operation(kind *answer.Kind) object {
	operation := object{
		"operationId": kind.Question.Name(),
		"summary":     kind.Summary,
		"responses": object{
			"200":     named.response(kind.Answer),
			"default": object{"description": "Why there is no answer.", "content": named.content(reflect.TypeFor[api.Error]())},
		},
	}

	parameters := []object{}
	for _, p := range kind.Parameters {
		help := strings.NewReplacer("{", "", "}", "").Replace(p.Help)
		if p.Body {
			operation["requestBody"] = object{"description": help, "required": true, "content": anyFile()}
			continue
		}
		parameters = append(parameters, object{
			"name":        p.Name,
			"in":          "query",
			"description": help,
			"required":    p.Argument && !p.Optional,
			"schema":      parameterSchema(p.Type),
		})
	}
	operation["parameters"] = parameters
	return operation
}

func parameterSchema(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[bool]():
		return object{"type": "boolean"}
	case reflect.TypeFor[int]():
		return object{"type": "integer"}
	case reflect.TypeFor[time.Duration]():
		return object{"type": "string", "example": "10s"}
	}
	return object{"type": "string"}
}

func (named schemas) response(answerType reflect.Type) object {
	if answerType != reflect.TypeFor[api.Document]() {
		return object{"description": "What the command prints as JSON.", "content": named.content(answerType)}
	}

	silent := object{"description": "How many targets do not answer. The document may lack what only they know.", "schema": object{"type": "integer"}}
	return object{
		"description": "What the command prints, in the format's own media type.",
		"headers":     object{silentHeader: silent},
		"content":     anyFile(),
	}
}

func anyFile() object { return object{"*/*": object{}} }

func (named schemas) content(t reflect.Type) object {
	return object{"application/json": object{"schema": named.of(t)}}
}

// of returns the schema of what encoding/json makes of a type.
func (named schemas) of(t reflect.Type) object {
	if t == reflect.TypeFor[time.Time]() {
		return object{"type": "string", "format": "date-time"}
	}

	switch t.Kind() {
	case reflect.Pointer:
		return named.of(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": named.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": named.of(t.Elem())}
	case reflect.Struct:
		named.add(t)
		return object{"$ref": "#/components/schemas/" + t.Name()}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float32, reflect.Float64:
		return object{"type": "number"}
	}
	return object{"type": "integer", "format": "int64"}
}

func (named schemas) add(t reflect.Type) {
	if named[t.Name()] != nil {
		return
	}
	properties := object{}
	schema := object{"type": "object", "properties": properties}
	named[t.Name()] = schema // Before its fields, one of which may lead back to it.

	var required []string
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		properties[name] = named.of(field.Type)
		if !strings.Contains(options, "omit") {
			required = append(required, name)
		}
	}

	if len(required) > 0 {
		schema["required"] = required
	}
}
