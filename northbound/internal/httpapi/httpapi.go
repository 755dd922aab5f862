// Package httpapi serves every question as JSON under /api/v1, with its description
// in OpenAPI. Who may ask, and how often, is the caller's to decide.
package httpapi

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/mib"
)

const (
	// Root is the start of every path that is the API's, whatever its version.
	Root = "/api/"

	prefix          = Root + "v1/"
	descriptionPath = prefix + "openapi.json"

	// silentHeader carries the length of api.Document.Silent.
	silentHeader = "Rackvane-Silent-Targets"
)

// pathOf returns a question's route: 'pool list' is /api/v1/pool/list.
func pathOf(kind *answer.Kind) string { return prefix + strings.ReplaceAll(kind.Name, " ", "/") }

func kindAt(path string) *answer.Kind {
	for _, kind := range answer.Kinds {
		if pathOf(kind) == path {
			return kind
		}
	}
	return nil
}

// bodyOf returns the parameter that a question takes as its body, if there is one.
func bodyOf(kind *answer.Kind) (_ answer.Parameter, found bool) {
	for _, p := range kind.Parameters {
		if p.Body {
			return p, true
		}
	}
	return answer.Parameter{}, false
}

// IsPosted reports whether a path is that of a question that takes a file. It is then
// asked with POST, though like all others it changes nothing.
func IsPosted(path string) bool {
	kind := kindAt(path)
	if kind == nil {
		return false
	}
	_, hasBody := bodyOf(kind)
	return hasBody
}

// A Handler answers from a collector's or a controller's store.
type Handler struct {
	store       *mib.Store
	description func() object
}

// New returns a handler for the paths under Root.
func New(store *mib.Store) *Handler {
	return &Handler{store: store, description: sync.OnceValue(describe)}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answered, err := h.answer(r)
	if err != nil {
		failure := failureOf(err)
		WriteError(w, statuses[failure.Code], failure)
		return
	}

	if document, isDocument := answered.(*api.Document); isDocument {
		w.Header().Set(silentHeader, strconv.Itoa(len(document.Silent)))
		w.Header().Set("Content-Type", document.MediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(document.Content)))
		_, _ = w.Write(document.Content) // Only the client can fail.
		return
	}
	writeJSON(w, http.StatusOK, answered)
}

func (h *Handler) answer(r *http.Request) (any, error) {
	if r.URL.Path == descriptionPath {
		return h.description(), nil
	}
	kind := kindAt(r.URL.Path)
	if kind == nil {
		return nil, unknownRoute(r.URL.Path)
	}

	question := reflect.New(kind.Question).Interface()
	if err := parseQuery(kind, question, r.URL.RawQuery); err != nil {
		return nil, err
	}
	if err := readBody(kind, question, r); err != nil {
		return nil, err
	}
	return answer.AskAny(r.Context(), answer.Stored{Store: h.store}, question)
}

func unknownRoute(path string) error {
	var routes []string
	for _, kind := range answer.Kinds {
		routes = append(routes, strings.TrimPrefix(pathOf(kind), prefix))
	}
	return answer.Errorf(api.ErrNotFound, "%.80q is no route; %s is followed by one of %s, or by openapi.json", path, prefix, strings.Join(routes, ", "))
}

// parseQuery refuses what it cannot use, since an answer to another question than the
// one that was meant would pass for the right one.
func parseQuery(kind *answer.Kind, question any, query string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return answer.Errorf(api.ErrInvalid, "the query is malformed: %v", err)
	}
	inQuery := slices.DeleteFunc(slices.Clone(kind.Parameters), func(p answer.Parameter) bool { return p.Body })

	for _, name := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(inQuery, func(p answer.Parameter) bool { return p.Name == name })
		if i < 0 {
			return unknownParameter(kind, name, inQuery)
		}
		p, given := inQuery[i], values[name][0]
		if len(values[name]) > 1 {
			return invalid(p, "is repeated; give it once")
		}

		// Like a flag, a boolean is true by being named.
		if given == "" && p.Type.Kind() == reflect.Bool {
			given = "true"
		}
		if err := p.Set(question, given); err != nil {
			return invalid(p, "is malformed; "+err.Error())
		}
	}
	return nil
}

func unknownParameter(kind *answer.Kind, name string, known []answer.Parameter) error {
	var names []string
	for _, p := range known {
		names = append(names, p.Name)
	}
	return answer.Errorf(api.ErrInvalid, "%.80q is no parameter of %s, which takes %s", name, kind.Name, cmp.Or(strings.Join(names, ", "), "none"))
}

func invalid(p answer.Parameter, problem string) error {
	return &api.Error{Code: api.ErrInvalid, Message: "`" + p.Name + "` " + problem, Parameters: []string{p.Name}}
}

func readBody(kind *answer.Kind, question any, r *http.Request) error {
	p, hasBody := bodyOf(kind)
	if !hasBody {
		return nil
	}

	tooLarge := answer.Errorf(api.ErrLimit, "the %s is over %d MiB; split it", p.Name, answer.MaxBodyBytes>>20)
	if r.ContentLength > answer.MaxBodyBytes {
		return tooLarge
	}

	var body strings.Builder
	switch n, err := io.Copy(&body, io.LimitReader(r.Body, answer.MaxBodyBytes+1)); {
	case err != nil:
		return invalid(p, "did not arrive whole; send it again")
	case n > answer.MaxBodyBytes:
		return tooLarge
	}
	return p.Set(question, body.String())
}

// statuses has the status for each way in which a question fails.
var statuses = map[api.Code]int{
	api.ErrInvalid:     http.StatusBadRequest,
	api.ErrAmbiguous:   http.StatusBadRequest,
	api.ErrNotFound:    http.StatusNotFound,
	api.ErrWrongServer: http.StatusNotFound,
	api.ErrNoRoom:      http.StatusConflict,
	api.ErrConflict:    http.StatusConflict,
	api.ErrLimit:       http.StatusRequestEntityTooLarge,
	api.ErrInternal:    http.StatusInternalServerError,
	api.ErrNotReady:    http.StatusServiceUnavailable,
}

func failureOf(err error) *api.Error {
	if failure, isTyped := errors.AsType[*api.Error](err); isTyped && statuses[failure.Code] != 0 {
		return failure
	}
	return answer.Errorf(api.ErrInternal, "%v", err)
}

// WriteError writes a failure as JSON.
func WriteError(w http.ResponseWriter, status int, failure *api.Error) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, status, failure)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body := &jsonBody{w: w, status: status}
	if err := answer.WriteJSON(body, value); err != nil && !body.begun { // Later, only the client can fail.
		WriteError(w, http.StatusInternalServerError, failureOf(err))
	}
}

// A jsonBody sends the header with its first bytes.
type jsonBody struct {
	w      http.ResponseWriter
	status int
	begun  bool
}

func (b *jsonBody) Write(text []byte) (int, error) {
	if !b.begun {
		b.begun = true
		b.w.Header().Set("Content-Type", "application/json")
		b.w.WriteHeader(b.status)
	}
	return b.w.Write(text)
}
