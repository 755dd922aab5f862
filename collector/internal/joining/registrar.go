// Package joining lets nodes join a collector, and renews their certificates. Tokens and
// joined nodes are rows of the running configuration, so a cluster's members share them.
package joining

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	defaultCertificateLife = 365 * 24 * time.Hour
	minCertificateLife     = 5 * time.Second

	tidyEvery = time.Second
	// maxBatch is how many petitions share one write.
	maxBatch = 100
)

// Env is what a Registrar takes from its collector.
type Env struct {
	Editor  running.Editor
	Running *running.Config
	// Served has /topology/target.
	Served *mib.Store
	Log    *slog.Logger
}

// A Registrar implements joinwire.Registrar.
type Registrar struct {
	env      Env
	settings atomic.Pointer[settings]
	waiting  chan *petition
	// rates has a limit for each token in use. Only Run uses it.
	rates map[string]*rate.Limiter
}

type settings struct {
	signer      *pki.Signer
	authorities [][]byte
	life        time.Duration
	tokenFile   string
}

// A petition waits for its verdict, which is in node and err once done is closed.
type petition struct {
	joinwire.Petition
	keyID string

	node *yang.TopologyJoinedNode
	// changes says that node is not yet, or not just so, in the configuration.
	changes bool
	err     error
	done    chan struct{}
}

// On reports whether the settings let nodes join.
func On(cfg rackvane.Join) bool { return cfg != rackvane.Join{} }

// Validate returns what New would refuse.
func Validate(cfg rackvane.Join, common rackvane.Common) error {
	if !On(cfg) {
		return nil
	}
	_, err := load(cfg, common)
	return err
}

func load(cfg rackvane.Join, common rackvane.Common) (*settings, error) {
	s := &settings{life: cmp.Or(cfg.CertificateLife, defaultCertificateLife), tokenFile: cfg.TokenFile}
	switch {
	case cfg.Cert == "" || cfg.Key == "" || common.TLS.CA == "" || common.GNMI.Listen == "":
		return nil, errors.New("joining needs join.cert, join.key, tls.ca and gnmi.listen; 'rackvane init' sets them all")
	case s.life < minCertificateLife:
		return nil, fmt.Errorf("join.certificate-life is %v; give a duration such as 8760h", s.life)
	}

	var err error
	if s.signer, err = pki.LoadSigner(cfg.Cert, cfg.Key, common.TLS.CA); err != nil {
		return nil, fmt.Errorf("join.cert and join.key: %w; 'rackvane init' makes them", err)
	}
	if _, err := joinwire.ReadTokenFile(cfg.TokenFile); err != nil {
		return nil, fmt.Errorf("join.token-file: %w", err)
	}

	authorities, err := pki.ReadCertificates(common.TLS.CA)
	s.authorities = pki.DER(authorities)
	return s, err
}

// New returns a registrar, which answers once it runs.
func New(cfg rackvane.Join, common rackvane.Common, env Env) (*Registrar, error) {
	r := &Registrar{env: env, waiting: make(chan *petition, maxBatch), rates: map[string]*rate.Limiter{}}
	return r, r.Reload(cfg, common)
}

// Reload puts new settings in force, or on an error keeps the old.
func (r *Registrar) Reload(cfg rackvane.Join, common rackvane.Common) error {
	s, err := load(cfg, common)
	if err == nil {
		r.settings.Store(s)
	}
	return err
}

// Authorities returns those of tls.ca.
func (r *Registrar) Authorities() [][]byte { return r.settings.Load().authorities }

// Admit signs a node's key, once it is stored that the key holds its name and address.
func (r *Registrar) Admit(ctx context.Context, asked joinwire.Petition) (joinwire.Admission, error) {
	p := &petition{Petition: asked, keyID: pki.KeyID(asked.Key), done: make(chan struct{})}
	select {
	case r.waiting <- p:
	case <-ctx.Done():
		return joinwire.Admission{}, ctx.Err()
	}

	select {
	case <-p.done:
	case <-ctx.Done():
		return joinwire.Admission{}, ctx.Err()
	}
	if p.err != nil {
		return joinwire.Admission{}, p.err
	}

	s := r.settings.Load()
	chain, err := s.signer.Issue(p.node.GetName(), p.Key, p.Address.Addr(), s.life)
	return joinwire.Admission{Chain: chain, New: p.changes}, err
}

// Run decides on petitions until ctx ends. Those that arrive during one write share the next.
func (r *Registrar) Run(ctx context.Context) error {
	tidying := time.NewTimer(0)
	defer tidying.Stop()
	complaint := rate.Sometimes{Interval: time.Hour}

	for {
		select {
		case <-ctx.Done():
			return nil

		case <-tidying.C:
			if err := r.tidy(ctx); err != nil && !errors.Is(err, mib.ErrUnavailable) && ctx.Err() == nil {
				complaint.Do(func() { r.env.Log.Warn("the list of tokens is not up to date", "error", err) })
			}
			tidying.Reset(tidyEvery)

		case first := <-r.waiting:
			batch := []*petition{first}
			for range len(r.waiting) {
				batch = append(batch, <-r.waiting)
			}
			r.decide(ctx, batch)
		}
	}
}

// decide judges by the latest configuration, which in a cluster is etcd's: a token that
// was revoked on one member, or a node that was removed there, passes on no other.
func (r *Registrar) decide(ctx context.Context, batch []*petition) {
	initial, _ := joinwire.ReadTokenFile(r.settings.Load().tokenFile) // tidy complains.

	failure := r.env.Editor.EditBy(ctx, func(current *mib.Snapshot) (edit mib.Edit) {
		h := hearing{config: current.Begin(), served: r.env.Served.Snapshot(mib.Self), initial: initial, now: time.Now(), allow: r.allow}
		for _, p := range batch {
			p.node, p.changes, p.err = h.judge(p)
			if p.changes {
				h.config.Put(p.node)
				edit.Ops = append(edit.Ops, mib.Overwrite.Op(p.node))
			}
		}
		return edit
	})

	for _, p := range batch {
		p.err = cmp.Or(p.err, failure)
		if p.err == nil && p.changes {
			r.env.Log.Info("a node has joined", "name", p.node.GetName(), "address", p.node.GetAddress(), "token", p.node.GetToken())
		}
		close(p.done)
	}
}
