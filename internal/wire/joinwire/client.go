package joinwire

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
)

const callTimeout = 15 * time.Second

// A Dialer reaches a collector. An error that matches mib.ErrUnavailable may pass.
type Dialer struct {
	// Trusts picks, of the collector's authorities, those that may vouch for it.
	Trusts func(authority *x509.Certificate) bool
	// ServerName is the name in the collector's certificate, if that is not its host.
	ServerName string
	// From is the address to call from. Without one, or with an unspecified one, routing chooses.
	From netip.Addr
}

// A Call is a connection to a collector that has been verified. It takes one request.
type Call struct {
	// Collector is the collector's certificate, and Anchor the trusted authority that vouches for it.
	Collector, Anchor *x509.Certificate
	// Authorities are all that the collector trusts.
	Authorities []*x509.Certificate

	server  string
	conn    *tls.Conn
	replies *json.Decoder
	unwatch func() bool
}

// Dial returns a call to HOST:PORT, which ends with ctx at the latest.
func (d Dialer) Dial(ctx context.Context, server string) (*Call, error) {
	host, _, err := net.SplitHostPort(server)
	if err != nil {
		return nil, fmt.Errorf("the collector's address %q is not HOST:PORT", server)
	}
	tcp := net.Dialer{Timeout: callTimeout}
	if d.From.IsValid() && !d.From.IsUnspecified() {
		tcp.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(d.From, 0))
	}
	socket, err := tcp.DialContext(ctx, "tcp", server)
	if err != nil {
		return nil, mib.Refuse(mib.ErrUnavailable, "cannot reach the collector (%w); check that it runs, and its address", err)
	}
	_ = socket.SetDeadline(time.Now().Add(callTimeout)) // If the socket is broken, the handshake says so.

	// The authorities come after the handshake, so greet does the verifying.
	conn := tls.Client(socket, &tls.Config{MinVersion: tls.VersionTLS13, NextProtos: []string{Protocol}, InsecureSkipVerify: true})
	c := &Call{
		server:  server,
		conn:    conn,
		replies: json.NewDecoder(io.LimitReader(conn, maxReplyBytes)),
		unwatch: context.AfterFunc(ctx, func() { _ = socket.Close() }),
	}
	if err := c.greet(d.Trusts, cmp.Or(d.ServerName, host)); err != nil {
		c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

func (c *Call) greet(trusts func(*x509.Certificate) bool, host string) error {
	err := c.conn.Handshake()
	state := c.conn.ConnectionState()
	if isAlert(err) || (err == nil && state.NegotiatedProtocol != Protocol) {
		return fmt.Errorf("%s lets no node join; give the gNMI address of a collector that 'rackvane init' has set up", c.server)
	}

	var offered greeting
	if err == nil {
		err = c.replies.Decode(&offered)
	}
	if err != nil {
		return c.broken(err)
	}
	if c.Authorities, err = parseCertificates(offered.Authorities); err != nil {
		return c.broken(err)
	}

	trusted := slices.DeleteFunc(slices.Clone(c.Authorities), func(a *x509.Certificate) bool { return !trusts(a) })
	if len(trusted) == 0 {
		return fmt.Errorf("%s %w", c.server, ErrOtherAuthority)
	}
	return c.verify(state.PeerCertificates, trusted, host)
}

// ErrOtherAuthority means that a server has none of the authorities that a Dialer trusts.
var ErrOtherAuthority = errors.New("belongs to another authority")

// verify takes only a certificate that can log in too, as a collector's can and no node's.
func (c *Call) verify(shown, trusted []*x509.Certificate, host string) error {
	_, asServer := pki.Verify(shown, trusted, x509.ExtKeyUsageServerAuth)
	if asServer != nil {
		return fmt.Errorf("the certificate of %s is not to be trusted (%w); check the address, and both clocks", c.server, asServer)
	}
	chain, asClient := pki.Verify(shown, trusted, x509.ExtKeyUsageClientAuth)
	if asClient != nil || pki.OfJoinedNode(chain) {
		return fmt.Errorf("%s shows a node's certificate, and so is no collector; check the address", c.server)
	}
	if err := shown[0].VerifyHostname(host); err != nil {
		return fmt.Errorf("%s: %w; give the address that 'rackvane init' was given", c.server, err)
	}

	c.Collector, c.Anchor = chain[0], chain[len(chain)-1]
	return nil
}

func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

func (c *Call) broken(cause error) error {
	return mib.Refuse(mib.ErrUnavailable, "%s gave no answer (%w); check that it is the gNMI address of a collector", c.server, cause)
}

// Local returns the address from which the call is made, and so the one that a certificate is for.
func (c *Call) Local() netip.Addr { return c.conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() }

// Renew returns a new certificate, with its intermediates, for a key that has joined.
func (c *Call) Renew(key crypto.Signer, port uint16) ([]*x509.Certificate, error) {
	chain, _, err := c.ask(key, request{Address: netip.AddrPortFrom(c.Local(), port)})
	return chain, err
}

// Join is Renew for a key that may be new. It also returns the admission's New.
func (c *Call) Join(key crypto.Signer, port uint16, name string, token Token) (chain []*x509.Certificate, isNew bool, _ error) {
	return c.ask(key, request{Address: netip.AddrPortFrom(c.Local(), port), Name: name, Secret: token.secret})
}

func (c *Call) ask(key crypto.Signer, asked request) (chain []*x509.Certificate, isNew bool, _ error) {
	bound, err := binding(c.conn.ConnectionState())
	if err != nil {
		return nil, false, err
	}
	asked.Proof, err = x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: bound}}, key)
	if err != nil {
		return nil, false, err
	}

	var answer reply
	if err = send(c.conn, asked); err == nil {
		err = c.replies.Decode(&answer)
	}
	if err != nil {
		return nil, false, c.broken(err)
	}
	if answer.Error != "" {
		return nil, false, mib.Refuse(cmp.Or(reasons[answer.Reason], mib.ErrUnavailable), "%s: %s", c.server, text.Clean(answer.Error))
	}

	chain, err = parseCertificates(answer.Chain)
	if err != nil || len(chain) == 0 || pki.KeyID(chain[0].PublicKey) != pki.KeyID(key.Public()) {
		return nil, false, fmt.Errorf("%s sent no certificate for this node's key", c.server)
	}
	if _, err := pki.Verify(chain, c.Authorities, x509.ExtKeyUsageServerAuth); err != nil {
		return nil, false, fmt.Errorf("%s sent a certificate that does not hold (%w); check both clocks, and its join.cert", c.server, err)
	}
	return chain, answer.New, nil
}

func parseCertificates(encoded [][]byte) ([]*x509.Certificate, error) {
	return x509.ParseCertificates(bytes.Join(encoded, nil))
}

// Close ends the call.
func (c *Call) Close() {
	c.unwatch()
	_ = c.conn.Close()
}

// Among returns a Dialer's Trusts for one who has authorities already.
func Among(own []*x509.Certificate) func(*x509.Certificate) bool {
	return func(offered *x509.Certificate) bool {
		return slices.ContainsFunc(own, func(a *x509.Certificate) bool {
			return bytes.Equal(a.RawSubjectPublicKeyInfo, offered.RawSubjectPublicKeyInfo)
		})
	}
}
