package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// tokenTrial is how long a token is kept through failures that do not blame it,
// so that an etcd that is slow is not also asked to check a password each time.
const tokenTrial = 5 * time.Second

// A login gives each call to etcd a user's token.
//
// etcd's client can do that, but sends the old token along when it asks for a new
// one, so an etcd that has restarted refuses it for ever.
type login struct {
	username, password string
	token              atomic.Pointer[token] // Nil until the next login.
}

type token struct {
	text   string // Empty while etcd wants none.
	issued time.Time
}

func (l *login) dialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(l.call), grpc.WithChainStreamInterceptor(l.open)}
}

// sign returns ctx with the token, logging in if there is none.
func (l *login) sign(ctx context.Context, conn *grpc.ClientConn) (context.Context, error) {
	current := l.token.Load()
	if current == nil {
		request := &pb.AuthenticateRequest{Name: l.username, Password: l.password}
		answer, err := pb.NewAuthClient(conn).Authenticate(ctx, request, grpc.WaitForReady(true))
		if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled) {
			return nil, err
		}
		current = &token{text: answer.GetToken(), issued: time.Now()}
		l.token.Store(current)
	}

	if current.text == "" {
		return ctx, nil
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, current.text), nil
}

// dropAfter suspects the token of any failure, since an etcd that was rolled back meets it with silence.
func (l *login) dropAfter(err error) error {
	if current := l.token.Load(); err != nil && current != nil && (blamesToken(err) || time.Since(current.issued) > tokenTrial) {
		l.token.CompareAndSwap(current, nil)
	}
	return err
}

func blamesToken(err error) bool {
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) || errors.Is(err, rpctypes.ErrUserEmpty)
}

// call repeats, once, a call that was refused for its token and so did nothing.
func (l *login) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if _, isLogin := request.(*pb.AuthenticateRequest); isLogin {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	try := func() error {
		signed, err := l.sign(ctx, conn)
		if err != nil {
			return err
		}
		return l.dropAfter(invoke(signed, method, request, reply, conn, options...))
	}

	if err := try(); !blamesToken(err) {
		return err
	}
	return try()
}

func (l *login) open(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	signed, err := l.sign(ctx, conn)
	if err != nil {
		return nil, err
	}
	stream, err := open(signed, desc, conn, method, options...)
	if err != nil {
		return nil, l.dropAfter(err)
	}
	return signedStream{ClientStream: stream, login: l}, nil
}

type signedStream struct {
	grpc.ClientStream
	login *login
}

func (s signedStream) RecvMsg(message any) error {
	return s.login.dropAfter(s.ClientStream.RecvMsg(message))
}
