package api

// An Error says why a question or a request failed. It is the JSON of every failure
// under /api/v1, and matches its Code in errors.Is.
type Error struct {
	// Message says what failed and what to do.
	Message string `json:"error"`
	Code    Code   `json:"code"`
	// Parameters are those that Message names, each in backquotes there.
	Parameters []string `json:"parameters,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// A Code is a kind of failure.
type Code string

func (c Code) Error() string { return string(c) }

// The kinds of failure.
const (
	ErrInvalid     Code = "invalid"      // The question or the request is wrong in itself.
	ErrNotFound    Code = "not-found"    // Nothing has the given name.
	ErrAmbiguous   Code = "ambiguous"    // Several things have it.
	ErrWrongServer Code = "wrong-server" // A server of another role has the answer.
	ErrNoRoom      Code = "no-room"      // Not enough is free.
	ErrConflict    Code = "conflict"     // The state of the fabric or the pool rules it out.
	ErrNotReady    Code = "not-ready"    // The server does not know, or cannot do it, yet.
	ErrDenied      Code = "denied"       // The login failed, or the user lacks the right.
	ErrLimit       Code = "limit"        // A limit on requests or on their size was passed.
	ErrUnreachable Code = "unreachable"  // The server cannot be reached or read.
	ErrTimeout     Code = "timeout"      // No answer, or no outcome, came in time.
	ErrInternal    Code = "internal"     // The server has a defect.
)
