package gnmiwire

import (
	"context"
	"errors"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const refusalDomain = "rackvane"

// refusals gives each reason its code. The code alone cannot carry it back: gNMI
// gives a stale epoch the code of a missing right, and gRPC gives a connection
// that broke, where the outcome is unknown, the code of "try later".
var refusals = []struct {
	reason error
	code   codes.Code
	name   string
}{
	{reason: mib.ErrFenced, code: codes.PermissionDenied, name: "FENCED"},
	{reason: mib.ErrDenied, code: codes.PermissionDenied, name: "DENIED"},
	{reason: mib.ErrInvalid, code: codes.InvalidArgument, name: "INVALID"},
	{reason: mib.ErrConflict, code: codes.FailedPrecondition, name: "CONFLICT"},
	{reason: mib.ErrExhausted, code: codes.ResourceExhausted, name: "EXHAUSTED"},
	{reason: mib.ErrUnavailable, code: codes.Unavailable, name: "UNAVAILABLE"},
}

// Status returns an edit's failure as a gRPC status.
func Status(err error) error {
	for _, r := range refusals {
		if !errors.Is(err, r.reason) {
			continue
		}

		code := r.code
		if errors.Is(err, errNoSuchPath) {
			code = codes.NotFound
		}
		detailed, failure := status.New(code, err.Error()).WithDetails(&errdetails.ErrorInfo{Domain: refusalDomain, Reason: r.name})
		if failure == nil {
			return detailed.Err()
		}
	}

	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	return status.Error(codes.Unknown, err.Error())
}

// Reason returns which of mib's reasons a status stands for, or nil if it does
// not show that nothing was changed.
func Reason(s *status.Status) error {
	for _, detail := range s.Details() {
		info, _ := detail.(*errdetails.ErrorInfo)
		for _, r := range refusals {
			if info.GetDomain() == refusalDomain && info.GetReason() == r.name {
				return r.reason
			}
		}
	}

	// Other servers give only a code.
	switch s.Code() {
	case codes.InvalidArgument, codes.NotFound, codes.Unimplemented:
		return mib.ErrInvalid
	case codes.PermissionDenied, codes.Unauthenticated:
		return mib.ErrDenied
	case codes.FailedPrecondition:
		return mib.ErrConflict
	case codes.ResourceExhausted: // One of the server's limits.
		return mib.ErrUnavailable
	}
	return nil
}

// notInModel is the reason of a status that names a path in its metadata.
const notInModel = "NOT_IN_MODEL"

// NotInModel returns the status of a read of a path that the model lacks, which
// gNMI 3.3.4 and 3.5.2.4 tell apart from one that has no data.
func NotInModel(path *gpb.Path) error {
	plain := status.Newf(codes.Unimplemented, "%s is not in the model; 'rackvane yang' writes it", Describe(path))
	detailed, err := plain.WithDetails(&errdetails.ErrorInfo{
		Domain:   refusalDomain,
		Reason:   notInModel,
		Metadata: map[string]string{"path": Describe(path)},
	})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

// Lacks reports whether a read has failed because the server's model, being of an
// earlier release, lacks a table.
func Lacks(err error, table *yang.Table) bool {
	for _, detail := range status.Convert(err).Details() {
		info, _ := detail.(*errdetails.ErrorInfo)
		if info.GetDomain() == refusalDomain && info.GetReason() == notInModel && info.GetMetadata()["path"] == table.Path() {
			return true
		}
	}
	return false
}
