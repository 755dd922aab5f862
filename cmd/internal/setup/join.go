package setup

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
)

const (
	defaultListen       = ":9339"
	agentCert, agentKey = "agent.pem", "agent.key"

	// turnTime is how long a node waits for its turn, when more join at once than a token lets in.
	turnTime = 10 * time.Minute
)

// Join sets up a node.
type Join struct {
	Dir string
	// Name and Listen, if empty, are those in the settings, or else the host name and port 9339.
	Name, Listen string
	// Servers are the collector, or members of its cluster, as HOST or HOST:PORT.
	Servers []string
	Token   string
	// Wait is how long a collector that does not answer is tried again. Waiting hears why, once.
	Wait    time.Duration
	Waiting func(error)
}

// Joined is the outcome of Join.
type Joined struct {
	Outcome
	Name string `json:"name"`
	// Address is where the collector reads the agent.
	Address string `json:"address"`
	// Ends is the end of the certificate.
	Ends time.Time `json:"ends"`
}

// A candidate is a node as it asks to join.
type candidate struct {
	folder *folder
	token  joinwire.Token
	name   string
	listen netip.AddrPort
	// keyCounts is true if the key was there before, or a collector may have taken it.
	keyCounts bool
}

// An admission is what a collector has given a node.
type admission struct {
	collector   string
	address     netip.AddrPort
	chain       []*x509.Certificate
	authorities []*x509.Certificate
	// trusted is the content of ca.pem.
	trusted []byte
	// isNew is true if the collector has changed, whether or not the node's files do.
	isNew bool
}

// Run asks the collector, makes what is missing, and starts the package's service.
func (j Join) Run(ctx context.Context) (*Joined, error) {
	token, err := joinwire.ParseToken(j.Token)
	if err != nil {
		return nil, err
	}
	if j.Servers, err = completeServers(j.Servers); err != nil {
		return nil, err
	}
	f, err := openFolder(j.Dir, "agent")
	if err != nil {
		return nil, err
	}
	defer f.close()

	settings, err := j.agentSettings(f)
	if err != nil {
		return nil, err
	}
	hostName, _ := os.Hostname() // The collector refuses an empty name.
	c := &candidate{folder: f, token: token, name: cmp.Or(settings.text("name"), hostName), keyCounts: exists(f.path(agentKey))}
	if c.listen, err = resolveListen(settings.text("gnmi.listen")); err != nil {
		return nil, err
	}

	admitted, err := j.persist(ctx, c)
	if err != nil {
		if !c.keyCounts {
			_ = os.Remove(f.path(agentKey))
		}
		return nil, err
	}

	done := &Joined{Name: c.name, Address: admitted.address.String()}
	if err := f.put(authorityFile, admitted.trusted, public); err != nil {
		return nil, err
	}
	if done.Ends, err = f.putCertificate(admitted); err != nil {
		return nil, err
	}
	if err := j.saveSettings(settings, admitted.collector); err != nil {
		return nil, err
	}

	done.Settings, done.Changed = settings.path(), f.changed || admitted.isNew
	done.Service, err = f.service.start(ctx, done.Address)
	return done, err
}

func completeServers(given []string) (servers []string, _ error) {
	if len(given) == 0 {
		given = []string{""}
	}
	for _, server := range given {
		host, port, err := splitServer("--server", strings.TrimSpace(server))
		if err != nil {
			return nil, err
		}
		servers = append(servers, net.JoinHostPort(host, port))
	}
	return servers, nil
}

// agentSettings returns the settings with what the flags say.
func (j Join) agentSettings(f *folder) (*document, error) {
	d, err := f.openDocument("agent.yaml", "The agent's settings. 'rackvane doctor --config agent.yaml' checks them.")
	if err != nil {
		return nil, err
	}

	if j.Name != "" {
		d.set("name", j.Name)
	}
	if err := d.nameFiles("agent"); err != nil {
		return nil, err
	}
	d.set("gnmi.listen", cmp.Or(j.Listen, d.text("gnmi.listen"), defaultListen))
	return d, nil
}

// saveSettings adds what takes the collector's answer.
func (j Join) saveSettings(d *document, collector string) error {
	if d.find("renewal") == nil { // Later runs leave out what has been taken out.
		d.addAdmin(collector)
		d.addAdmin(adminUser)
	}
	for _, server := range j.Servers {
		d.addWord("renewal.servers", server)
	}
	return d.save()
}

// resolveListen returns the address that the agent will bind, which must be this machine's.
func resolveListen(listen string) (netip.AddrPort, error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil || address.Port == 0 {
		return netip.AddrPort{}, fmt.Errorf("--listen is %q; give HOST:PORT or :PORT, with a port that is not 0", listen)
	}

	probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: address.IP, Zone: address.Zone})
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("--listen is %q, which is no address of this machine", listen)
	}
	return netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port()), probe.Close()
}

// persist asks the servers in turn, until one admits the node or refuses it for good.
func (j Join) persist(ctx context.Context, c *candidate) (*admission, error) {
	began := time.Now()
	retry := backoff.Backoff{Min: 200 * time.Millisecond, Max: 5 * time.Second}

	for round := 0; ; round++ {
		var failures error
		for _, server := range j.Servers {
			admitted, err := c.ask(ctx, server)
			if !errors.Is(err, mib.ErrUnavailable) && !errors.Is(err, mib.ErrExhausted) {
				return admitted, err
			}
			failures = errors.Join(failures, err)
		}

		left := j.Wait - time.Since(began)
		if errors.Is(failures, mib.ErrExhausted) {
			left += turnTime
		}
		if left <= 0 {
			return nil, failures
		}
		if round == 0 {
			j.Waiting(failures)
		}

		select {
		case <-ctx.Done():
			return nil, failures
		case <-time.After(min(retry.Next(), left)):
		}
	}
}

// ask sends the token's secret only to a collector that the token's digest vouches for. The
// key is stored before it is shown, so that a run that is cut short keeps its name.
func (c *candidate) ask(ctx context.Context, server string) (*admission, error) {
	call, err := joinwire.Dialer{Trusts: c.token.Trusts, From: c.listen.Addr()}.Dial(ctx, server)
	if errors.Is(err, joinwire.ErrOtherAuthority) {
		return nil, fmt.Errorf("%w than the token's, and has been told nothing; check --server and --token", err)
	} else if err != nil {
		return nil, err
	}
	defer call.Close()

	admitted := &admission{
		collector:   call.Collector.Subject.CommonName,
		address:     netip.AddrPortFrom(call.Local(), c.listen.Port()),
		authorities: call.Authorities,
	}
	if admitted.trusted, err = c.folder.withAuthority(call.Anchor, call.Authorities); err != nil {
		return nil, err
	}
	key, err := c.folder.key(agentKey)
	if err != nil {
		return nil, err
	}

	admitted.chain, admitted.isNew, err = call.Join(key, c.listen.Port(), c.name, c.token)
	refused := errors.Is(err, mib.ErrDenied) || errors.Is(err, mib.ErrConflict) || errors.Is(err, mib.ErrInvalid)
	c.keyCounts = c.keyCounts || !refused
	return admitted, err
}

// putCertificate stores the new certificate, unless the one there is as good. It returns the end of that in force.
func (f *folder) putCertificate(admitted *admission) (ends time.Time, _ error) {
	path := f.path(agentCert)
	held, err := pki.ReadCertificates(path)
	if err == nil && isAsGood(held, admitted) {
		return held[0].NotAfter, nil
	}
	if err == nil && !pki.OfJoinedNode(held) {
		if err := f.put("agent-by-hand.pem", pki.EncodeCertificates(held...), public); err != nil {
			return ends, err
		}
	}

	ends, content := admitted.chain[0].NotAfter, pki.EncodeCertificates(admitted.chain...)
	if f.service == nil {
		return ends, f.put(agentCert, content, public)
	}
	if err := f.change(); err != nil {
		return ends, err
	}
	return ends, f.service.entrust(path, content)
}

func isAsGood(held []*x509.Certificate, admitted *admission) bool {
	old, fresh := held[0], admitted.chain[0]
	_, err := pki.Verify(held, admitted.authorities, x509.ExtKeyUsageServerAuth)

	return err == nil && time.Now().Before(pki.RenewalTime(old)) &&
		old.Subject.CommonName == fresh.Subject.CommonName &&
		slices.Equal(old.DNSNames, fresh.DNSNames) && slices.EqualFunc(old.IPAddresses, fresh.IPAddresses, net.IP.Equal)
}
