package gnmi

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// service is gNMI with serveGet in place of the generated handler, which would
// read a request before its turn, and could send only an unencoded reply.
func (s *Server) service() *grpc.ServiceDesc {
	service := gpb.GNMI_ServiceDesc
	service.Methods = slices.Clone(service.Methods)
	get := slices.IndexFunc(service.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == "Get" })
	service.Methods[get].Handler = s.serveGet
	return &service
}

// serveGet answers Gets in turns. A reply is held whole, so a turn lasts until it
// has been sent, and the number of turns bounds the memory of all Gets.
func (s *Server) serveGet(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's signature
	who := callerOf(ctx)
	leave, ok := s.gets.Take(who.user)
	if !ok {
		return nil, overQuota(maxGetsPerUser, "Gets")
	}
	defer leave()

	release, ok := s.getTurns.Await(ctx, who.user)
	if !ok {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	turn := beginTurn(who, release)

	encoded, err := s.answerGet(ctx, who, receive)
	if err != nil {
		turn.end()
		return nil, err
	}
	return turn.endOnceSent(encoded), nil
}

func (s *Server) answerGet(ctx context.Context, who caller, receive func(any) error) ([]byte, error) {
	request := new(gpb.GetRequest)
	if err := receive(request); err != nil {
		return nil, err
	}
	if _, err := who.login.Identity(); err != nil {
		return nil, loginStatus(err)
	}
	return s.get(ctx, request)
}

// A turn is one Get's claim on memory. It is also the pool of its reply's buffer,
// since handing that back is gRPC's only sign of having sent it.
type turn struct {
	mem.NopBufferPool
	end func()
}

// beginTurn hangs up on a client that takes too long. gRPC hands back no buffer
// of a closed connection, so that ends the turn too.
func beginTurn(who caller, release func()) turn {
	deadline := time.AfterFunc(replyTimeout, func() { _ = who.socket.Close() })
	unhook := context.AfterFunc(who.socket.Context(), release)

	return turn{end: sync.OnceFunc(func() {
		deadline.Stop()
		unhook()
		release()
	})}
}

func (t turn) endOnceSent(encoded []byte) mem.Buffer {
	if mem.IsBelowBufferPoolingThreshold(cap(encoded)) { // It would never be handed back.
		t.end()
	}
	// Nor is one whose call is cancelled just as it is queued.
	runtime.AddCleanup(&encoded, func(t turn) { t.end() }, t)
	return mem.NewBuffer(&encoded, t)
}

func (t turn) Put(*[]byte) { t.end() }
