package gnmiwire

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"
)

// An Annex is a second gRPC service on the gNMI port, with a login of its own.
// A nil Annex adds nothing.
type Annex struct {
	Service grpc.ServiceDesc
	Admit   tap.ServerInHandle
}

// Guard returns a server's login: the annex's for its calls, and admit for all others.
func (a *Annex) Guard(admit tap.ServerInHandle) tap.ServerInHandle {
	if a == nil {
		return admit
	}
	prefix := "/" + a.Service.ServiceName + "/"
	return func(ctx context.Context, call *tap.Info) (context.Context, error) {
		if strings.HasPrefix(call.FullMethodName, prefix) {
			return a.Admit(ctx, call)
		}
		return admit(ctx, call)
	}
}

// Register adds the annex to a server.
func (a *Annex) Register(server *grpc.Server) {
	if a != nil {
		server.RegisterService(&a.Service, nil)
	}
}
