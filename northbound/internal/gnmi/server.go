// Package gnmi serves a store over gNMI 0.10.0.
package gnmi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/datastore"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
	"github.com/rackvane/rackvane/northbound/internal/live"
	"github.com/rackvane/rackvane/yang"
)

const version = "0.10.0"

// Config is what a Server serves, and to whom.
type Config struct {
	Store     *mib.Store
	Sampler   live.Sampler
	Datastore *datastore.Datastore
	Keyring   *auth.Keyring
	TLS       *tls.Config
	// Name is the target name of the role's own tree.
	Name string
	// Relay says that the store has other targets. Without it, every target name
	// means the role's own tree, as on any device.
	Relay       bool
	Views       []View
	PeerService *gnmiwire.PeerService
	Registrar   joinwire.Registrar
	Log         *slog.Logger
}

// A Server answers gNMI calls on one listener.
type Server struct {
	gpb.UnimplementedGNMIServer

	cfg      Config
	listener net.Listener
	grpc     *grpc.Server

	subscriptions, gets, getTurns *limiter.Quota
}

// New returns a server that owns the listener.
func New(listener net.Listener, cfg Config) *Server {
	s := &Server{
		cfg: cfg,
		listener: limiter.Connections(listener, limiter.Limits{
			Anonymous:        maxAnonymous,
			AnonymousPerHost: maxAnonymousPerHost,
			PerUser:          maxConnectionsPerUser,
		}),
		subscriptions: limiter.NewQuota(maxSubscriptionsPerUser),
		gets:          limiter.NewQuota(maxGetsPerUser),
		getTurns:      limiter.NewQuota(getTurnsPerUser),
	}

	// A write is a TLS record, and a Go client keeps room for the largest that it has
	// had. A collector keeps that for each of its thousands of agents.
	writeBytes := 1 << 10
	if cfg.Relay {
		writeBytes = batchBytes
	}

	s.grpc = grpc.NewServer(
		grpc.Creds(handshaker{TransportCredentials: credentials.NewTLS(cfg.TLS), joins: newJoins(cfg)}),
		grpc.InTapHandle(newGate(cfg).admit),
		grpc.ForceServerCodecV2(gnmiwire.Codec{}),
		grpc.WaitForHandlers(true),

		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxConcurrentStreams(maxCallsPerConnection),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxRecvMsgSize(gnmiwire.MaxMessageBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout, MaxConnectionIdle: idleTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: gnmiwire.PingAfter / 2, PermitWithoutStream: true}),

		grpc.StaticStreamWindowSize(gnmiwire.WindowBytes),
		grpc.StaticConnWindowSize(gnmiwire.WindowBytes),
		grpc.ReadBufferSize(0), // TLS has its own.
		grpc.WriteBufferSize(writeBytes),
	)

	s.grpc.RegisterService(s.service(), s)
	cfg.PeerService.Register(s.grpc)
	return s
}

// Addr returns the bound address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	if err := s.grpc.Serve(s.listener); err != nil && ctx.Err() == nil && !errors.Is(err, grpc.ErrServerStopped) {
		return fmt.Errorf("gnmi: %w", err)
	}
	return nil
}

// Close ends all calls and frees the address.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.grpc.Stop()
	return err
}

// Capabilities lists the models and encodings.
func (s *Server) Capabilities(context.Context, *gpb.CapabilityRequest) (*gpb.CapabilityResponse, error) {
	return &gpb.CapabilityResponse{SupportedModels: s.models(), SupportedEncodings: gnmiwire.Encodings(), GNMIVersion: version}, nil
}

func (s *Server) models() (models []*gpb.ModelData) {
	for _, module := range yang.Modules() {
		models = append(models, &gpb.ModelData{Name: module.Name, Organization: "rackvane", Version: module.Revision})
	}
	for _, view := range s.cfg.Views {
		for _, model := range view.Models {
			models = append(models, &gpb.ModelData{Name: model.Name, Organization: model.Organization, Version: model.Revision})
		}
	}
	return models
}

// Set applies a request as one edit.
func (s *Server) Set(ctx context.Context, request *gpb.SetRequest) (*gpb.SetResponse, error) {
	if err := s.checkSet(request); err != nil {
		return nil, err
	}

	login := callerOf(ctx).login
	// An empty edit asks only whether this user may write now.
	if err := s.cfg.Datastore.Edit(ctx, login, 0, mib.Edit{}); err != nil {
		return nil, gnmiwire.Status(err)
	}

	edit, err := gnmiwire.ParseSet(request, s.cfg.Store.Snapshot(mib.Self), s.cfg.Datastore.Writable)
	if err == nil {
		err = s.cfg.Datastore.Edit(ctx, login, 0, edit)
	}
	if err != nil {
		return nil, gnmiwire.Status(err)
	}

	response := &gpb.SetResponse{Prefix: request.GetPrefix(), Timestamp: time.Now().UnixNano()}
	for _, path := range request.GetDelete() {
		response.Response = append(response.Response, &gpb.UpdateResult{Path: path, Op: gpb.UpdateResult_DELETE})
	}
	for _, update := range request.GetReplace() {
		response.Response = append(response.Response, &gpb.UpdateResult{Path: update.GetPath(), Op: gpb.UpdateResult_REPLACE})
	}
	for _, update := range request.GetUpdate() {
		response.Response = append(response.Response, &gpb.UpdateResult{Path: update.GetPath(), Op: gpb.UpdateResult_UPDATE})
	}
	return response, nil
}

func (s *Server) checkSet(request *gpb.SetRequest) error {
	if len(request.GetUnionReplace()) > 0 {
		return status.Error(codes.Unimplemented, "union_replace is not supported; use replace")
	}
	for _, extension := range request.GetExtension() {
		if extension.GetCommit() != nil { // To ignore it would make a trial permanent.
			return status.Error(codes.Unimplemented, "confirmed commits are not supported; send a plain Set")
		}
	}

	asked, err := s.scopeOf(request.GetPrefix())
	if err != nil {
		return err
	}
	if asked.target != mib.Self {
		return status.Errorf(codes.InvalidArgument, "target %.64q is read-only here; leave the target out, or send the Set to that node", asked.name)
	}
	return nil
}

// checkRead checks what Get and Subscribe have in common.
func (s *Server) checkRead(encoding gpb.Encoding, paths int, models []*gpb.ModelData) error {
	if !slices.Contains(gnmiwire.Encodings(), encoding) {
		return status.Errorf(codes.Unimplemented, "encoding %s is not supported; use JSON, JSON_IETF or PROTO", encoding)
	}
	if paths > maxPaths {
		return status.Errorf(codes.InvalidArgument, "the request has %d paths; the limit is %d, so use wildcards", paths, maxPaths)
	}
	for _, wanted := range models {
		if !usesModel(s.models(), wanted.GetName()) {
			return status.Errorf(codes.Unimplemented, "model %.64q is not served; Capabilities lists those that are", wanted.GetName())
		}
	}
	return nil
}

// usesModel reports whether a model is in a list, where no list means all.
func usesModel(models []*gpb.ModelData, name string) bool {
	return len(models) == 0 || slices.ContainsFunc(models, func(m *gpb.ModelData) bool { return m.GetName() == name })
}

// resolve returns a request's path in full, and what it selects in the models. It
// refuses a path that neither our model has, nor one of the views.
func resolve(prefix, path *gpb.Path, models []*gpb.ModelData, views []View) (*gpb.Path, []gnmiwire.Pattern, error) {
	path, err := gnmiwire.Join(prefix, path)
	if err != nil {
		return nil, nil, status.Error(codes.InvalidArgument, err.Error())
	}
	patterns, err := gnmiwire.Resolve(path)
	if err != nil {
		return nil, nil, status.Error(codes.InvalidArgument, err.Error())
	}

	if len(patterns) == 0 && viewAt(views, path) == nil {
		return nil, nil, gnmiwire.NotInModel(path)
	}
	return path, slices.DeleteFunc(patterns, func(p gnmiwire.Pattern) bool { return !usesModel(models, p.Table.Module.Name) }), nil
}
