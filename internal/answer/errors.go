package answer

import (
	"errors"
	"fmt"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

var backquoted = pattern.New("`([a-z-]+)`")

// Errorf returns a failure of some kind. The format puts each parameter that it names
// in backquotes, and the command line shows that as its flag.
func Errorf(code api.Code, format string, args ...any) *api.Error {
	failure := &api.Error{Code: code, Message: fmt.Sprintf(format, args...)}
	for _, match := range backquoted.Regexp().FindAllStringSubmatch(format, -1) {
		failure.Parameters = append(failure.Parameters, match[1])
	}
	return failure
}

// nameError gives its code to an error of the rule for names.
func nameError(err error) *api.Error {
	code := api.ErrInvalid // A host list that cannot be expanded.
	switch {
	case errors.As(err, new(*names.UnknownError)):
		code = api.ErrNotFound
	case errors.As(err, new(*names.AmbiguousError)):
		code = api.ErrAmbiguous
	}
	return Errorf(code, "%v", err)
}
