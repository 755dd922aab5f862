package gnmiwire

import (
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"
)

// An Annex is a second gRPC service on the gNMI port, with a login of its own.
// Admit sees only callers with a trusted certificate. A nil Annex adds nothing.
type Annex struct {
	Service grpc.ServiceDesc
	Admit   tap.ServerInHandle
}

// Has reports whether a call's full method name is one of the annex's.
func (a *Annex) Has(method string) bool {
	return a != nil && strings.HasPrefix(method, "/"+a.Service.ServiceName+"/")
}

// Register adds the annex to a server.
func (a *Annex) Register(server *grpc.Server) {
	if a != nil {
		server.RegisterService(&a.Service, nil)
	}
}
