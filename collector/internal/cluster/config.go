package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector/internal/pool/ledger"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/auth"
)

const (
	defaultLease  = 3 * time.Second
	minLease      = 2 * time.Second // etcd's own, with its default election time-out.
	defaultPrefix = "/rackvane"
	// etcdTimeout bounds the calls that have no reason to take long.
	etcdTimeout = 3 * time.Second
)

var (
	errNoIdentity = errors.New("members verify each other by tls.cert and tls.ca; make them with 'rackvane pki'")
	errNoListener = errors.New("etcd is set, and gnmi.listen is not; members reach each other on that port, so set it")
)

// A Site is a domain's place in etcd, and the way there.
type Site struct {
	cfg       rackvane.Etcd
	prefix    string
	endpoints []*url.URL
	keyring   *auth.Keyring // Nil for plain http.
	cause     atomic.Pointer[string]
}

// Validate returns every fault in a member's settings. It leaves those in the
// process's own identity to others.
func Validate(cfg rackvane.Etcd, domain string, common rackvane.Common) error {
	var found faults.List
	_, err := NewSite(cfg, domain, rackvane.TLS{})
	found.Add(err)

	if common.TLS.Cert == "" || common.TLS.CA == "" {
		found.Add(errNoIdentity)
	}
	if common.GNMI.Listen == "" {
		found.Add(errNoListener)
	}
	if cfg.Advertise != "" {
		const anyPort = 1 // The real one is known only once it is bound.
		_, err = completed(cfg.Advertise, anyPort)
		found.Add(err)
	}
	return found.Err()
}

// NewSite checks the settings. own is the process's identity.
func NewSite(cfg rackvane.Etcd, domain string, own rackvane.TLS) (*Site, error) {
	var found faults.List
	if domain == "" {
		found.Addf("etcd is set, and domain is not; give all members of the cluster the same domain")
	}
	cfg.Lease = cmp.Or(cfg.Lease, defaultLease)
	if cfg.Lease < minLease || cfg.Lease%time.Second != 0 {
		found.Addf("etcd.lease is %s; give whole seconds, at least %s", cfg.Lease, minLease)
	}

	var err error
	if cfg.Password, err = auth.Password(cfg.Password, cfg.PasswordFile); err != nil {
		found.Addf("etcd: %w", err)
	} else if (cfg.Username == "") != (cfg.Password == "") {
		found.Addf("etcd.username and etcd.password go together; set both")
	}

	s := &Site{cfg: cfg, prefix: strings.TrimSuffix(cmp.Or(cfg.Prefix, defaultPrefix), "/") + "/" + url.PathEscape(domain) + "/"}
	s.endpoints, err = parseEndpoints(cfg)
	found.Add(err)
	if err == nil && s.endpoints[0].Scheme == "https" {
		s.keyring = new(auth.Keyring)
	}
	found.Add(s.reload(cfg, own))
	return s, found.Err()
}

// parseEndpoints takes a bare HOST:PORT for http, or with etcd.tls for https.
func parseEndpoints(cfg rackvane.Etcd) (endpoints []*url.URL, _ error) {
	if len(cfg.Endpoints) == 0 {
		return nil, errors.New("etcd.endpoints is not set; list etcd's client URLs, such as http://127.0.0.1:2379")
	}

	secure := cfg.TLS != rackvane.TLS{}
	for i, given := range cfg.Endpoints {
		given = strings.TrimSpace(given)
		if !strings.Contains(given, "://") {
			given = map[bool]string{false: "http://", true: "https://"}[secure] + given
		}
		u, err := url.Parse(given)
		switch {
		case err != nil || u.Hostname() == "" || u.User != nil || len(u.Path) > 1 || (u.Scheme != "http" && u.Scheme != "https"):
			return nil, fmt.Errorf("etcd.endpoints[%d]: give one URL such as https://etcd1:2379, with no user or path", i)
		case i > 0 && u.Scheme != endpoints[0].Scheme:
			return nil, errors.New("etcd.endpoints mixes http and https; use one")
		case secure && u.Scheme == "http":
			return nil, fmt.Errorf("etcd.tls is set, and etcd.endpoints[%d] is http; use https", i)
		}
		endpoints = append(endpoints, &url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "2379"))})
	}
	return endpoints, nil
}

func (s *Site) reload(cfg rackvane.Etcd, own rackvane.TLS) error {
	if s.keyring == nil {
		return nil
	}
	files := cfg.TLS
	files.CA = cmp.Or(files.CA, own.CA)
	if files.Cert == "" && files.Key == "" {
		files.Cert, files.Key = own.Cert, own.Key
	}
	if err := s.keyring.Reload(files, nil); err != nil {
		return fmt.Errorf("etcd: %w", err)
	}
	return nil
}

func (s *Site) membersKey() string { return s.prefix + "members/" }

func (s *Site) ledger(kv clientv3.KV, guards ...clientv3.Cmp) ledger.Etcd {
	return ledger.Etcd{KV: kv, Prefix: s.prefix + "ledger/", Guards: guards}
}

// running holds the running configuration, a row to a record. Its epoch is the
// configuration's version, which each edit raises by one.
func (s *Site) running(kv clientv3.KV, guards ...clientv3.Cmp) ledger.Etcd {
	return ledger.Etcd{KV: kv, Prefix: s.prefix + "running/", Guards: guards}
}

// connect returns a client, without waiting for etcd.
func (s *Site) connect(ctx context.Context) (*clientv3.Client, error) {
	cfg := clientv3.Config{
		Context: ctx, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(),
			grpc.WithChainUnaryInterceptor(s.noteCause),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: etcdTimeout}),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff: backoff.Config{
					BaseDelay:  100 * time.Millisecond,
					Multiplier: 2,
					Jitter:     0.2,
					MaxDelay:   time.Second,
				},
				MinConnectTimeout: etcdTimeout,
			}),
		},
	}

	for _, u := range s.endpoints {
		cfg.Endpoints = append(cfg.Endpoints, u.String())
	}

	if s.cfg.Username != "" {
		user := &login{username: s.cfg.Username, password: s.cfg.Password}
		cfg.DialOptions = append(cfg.DialOptions, user.dialOptions()...)
	}
	if s.keyring != nil {
		cfg.TLS = s.keyring.ClientTLS("")
		cfg.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &append(s.keyring.ClientTLS("").Certificates, tls.Certificate{})[0], nil
		}
	}
	return clientv3.New(cfg)
}

// noteCause keeps why etcd could not be dialled, which its client reports only
// as a missed deadline.
func (s *Site) noteCause(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if _, cause, found := strings.Cut(status.Convert(err).Message(), "latest balancer error: "); found {
		s.cause.Store(&cause)
	} else if err == nil {
		s.cause.Store(nil)
	}
	return err
}

// explain turns a failure of etcd into one line that says what to do.
func (s *Site) explain(err error) error {
	var hosts []string
	for _, u := range s.endpoints {
		hosts = append(hosts, u.Host)
	}

	at := "etcd at " + strings.Join(hosts, ", ")
	switch cause := s.cause.Load(); {
	case errors.Is(err, rpctypes.ErrAuthFailed), errors.Is(err, rpctypes.ErrUserEmpty):
		return fmt.Errorf("%s refused the login; check etcd.username and etcd.password", at)
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		return fmt.Errorf("%s denies access; give the user readwrite on the prefix %s", at, s.prefix)
	case errors.Is(err, rpctypes.ErrNoSpace):
		return fmt.Errorf("%s has no space, and refuses every write; %s", at, ledger.SpaceRemedy)
	case cause != nil:
		return fmt.Errorf("%s is out of reach, so there is no quorum (%s); check it, etcd.endpoints and etcd.tls", at, *cause)
	}
	return fmt.Errorf("%s has no quorum or does not answer (%w); check it and the network", at, err)
}
