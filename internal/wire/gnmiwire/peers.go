package gnmiwire

import (
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"
)

// A PeerService is the gRPC service by which a cluster's members call each other.
// It shares the gNMI port, and has a login of its own.
// Admit sees only callers with a trusted certificate. A nil PeerService adds nothing.
type PeerService struct {
	Service grpc.ServiceDesc
	Admit   tap.ServerInHandle
}

// Has reports whether a call's full method name is one of the service's.
func (p *PeerService) Has(method string) bool {
	return p != nil && strings.HasPrefix(method, "/"+p.Service.ServiceName+"/")
}

// Register adds the service to a server.
func (p *PeerService) Register(server *grpc.Server) {
	if p != nil {
		server.RegisterService(&p.Service, nil)
	}
}
