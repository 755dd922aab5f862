// Package northbound serves a store upward. Agents, collectors and controllers
// all use it.
//
// It is a layer of this module and no public API: it may change in any release.
package northbound

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/restart"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/datastore"
	"github.com/rackvane/rackvane/yang"
)

// A Source is what a Server serves.
type Source struct {
	// Role is "agent", "collector" or "controller".
	Role string
	// Name is the node's or the domain's name.
	Name string
	// Store holds the role's own tree as mib.Self, and its targets' by name.
	Store *mib.Store
	// Editors names the owner of each table that can be written.
	Editors map[*yang.Table]mib.Editor
	// TLV is the OUI and subtype that carry the compute field.
	TLV compute.TLV
	// Sampler returns the own tree with the ports' counters as they are now, for whoever
	// polls. It may be nil.
	Sampler func(own *mib.Snapshot) *mib.Snapshot
	// PeerService serves the other members of a cluster. It may be nil.
	PeerService *gnmiwire.PeerService
	// Registrar answers the nodes that join or renew, on gNMI's port. It may be nil.
	Registrar joinwire.Registrar
}

// A service is one protocol's server, already bound to its address.
type service interface {
	// Addr returns the bound address, or nil if the service does not listen.
	Addr() net.Addr
	// Run serves until ctx ends, and then returns nil.
	Run(ctx context.Context) error
	// Close frees the address, whether Run was called or not.
	Close() error
}

// A reloader is a service with settings of its own that can change as it runs.
type reloader interface{ reload(rackvane.Common) error }

// shared is what the services have in common.
type shared struct {
	Source
	keyring   *auth.Keyring
	datastore *datastore.Datastore
	log       *slog.Logger
}

// A Server serves one source over every protocol that is turned on.
type Server struct {
	keyring  *auth.Keyring
	services map[string]service
	started  rackvane.Common
	log      *slog.Logger
}

// Validate returns every fault in the settings. It binds nothing.
func Validate(cfg rackvane.Common) error {
	var found faults.List
	_, err := auth.NewKeyring(cfg.TLS, cfg.Users)
	found.Add(err)

	found.Add(validateGNMI(cfg))
	found.Add(validateSNMP(cfg.SNMP))
	found.Add(validateNETCONF(cfg.NETCONF))
	found.Add(validateHTTP(cfg))
	return found.Err()
}

// namesNoCertificate is false for a certificate that is named and faulty, which is one fault, not two.
func namesNoCertificate(cfg rackvane.Common) bool { return cfg.TLS.Cert == "" && cfg.TLS.Key == "" }

// New validates the settings and binds the listeners, which Run or Close frees.
func New(cfg rackvane.Common, source Source) (*Server, error) {
	if err := Validate(cfg); err != nil {
		return nil, err
	}
	keyring, err := auth.NewKeyring(cfg.TLS, cfg.Users)
	if err != nil {
		return nil, err
	}

	env := shared{Source: source, keyring: keyring, datastore: datastore.New(source.Editors), log: cmp.Or(cfg.Log, slog.Default())}
	s := &Server{keyring: keyring, services: map[string]service{}, started: cfg, log: env.log}

	for _, protocol := range []struct {
		name string
		open func(rackvane.Common, shared) (service, error) // Returns nil if the protocol is off.
	}{
		{"gnmi", openGNMI},
		{"snmp", openSNMP},
		{"netconf", openNETCONF},
		{"http", openHTTP},
	} {
		opened, err := protocol.open(cfg, env)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if opened != nil {
			s.services[protocol.name] = opened
		}
	}
	return s, nil
}

// Addr returns where "gnmi", "snmp", "netconf" or "http" listens, or "".
func (s *Server) Addr(protocol string) string {
	if running := s.services[protocol]; running != nil && running.Addr() != nil {
		return running.Addr().String()
	}
	return ""
}

// Chains returns the ways from the certificate in force to an authority.
func (s *Server) Chains() [][]*x509.Certificate { return s.keyring.OwnChains() }

// Run serves until ctx ends or a protocol fails, and then closes the server.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, running := range s.services {
		group.Go(func() error { return running.Run(ctx) })
	}
	<-ctx.Done()
	return errors.Join(group.Wait(), s.Close())
}

// Reload puts new certificates, users and targets of notifications in force. It
// logs which other settings have changed.
func (s *Server) Reload(cfg rackvane.Common) error {
	reloaded := []string{"tls", "users", "snmp.community", "snmp.users"}
	if s.services["snmp"] != nil {
		reloaded = append(reloaded, "snmp.notify")
	}
	cfg.StateDir = s.started.StateDir // A role gives its servers a folder within its own.
	restart.Warn(s.log, s.started, cfg, reloaded...)

	if err := s.keyring.Reload(cfg.TLS, cfg.Users); err != nil {
		return err
	}
	for _, running := range s.services {
		if r, ok := running.(reloader); ok {
			if err := r.reload(cfg); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close frees the listeners of a server that will not be run.
func (s *Server) Close() error {
	var failures []error
	for _, running := range s.services {
		if err := running.Close(); !errors.Is(err, net.ErrClosed) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
