package joinwire

import (
	"cmp"
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/netip"

	"github.com/rackvane/rackvane/mib"
)

// A Registrar decides which nodes get a certificate.
type Registrar interface {
	// Authorities returns the DER of those that a node is to trust.
	Authorities() [][]byte
	// Admit gives a node its certificate. A refusal matches one of mib's reasons.
	Admit(context.Context, Petition) (Admission, error)
}

// A Petition is a request from one who has proved to hold a key and an address.
type Petition struct {
	Key crypto.PublicKey
	// Address is the one from which the request came, with the agent's port.
	Address netip.AddrPort
	// Name and Secret are empty in a renewal.
	Name, Secret string
}

// Serve answers one connection, which the caller gives a deadline and closes. It
// returns why the node got no certificate, if it asked for one.
func Serve(ctx context.Context, conn net.Conn, state tls.ConnectionState, registrar Registrar) error {
	if err := send(conn, greeting{Authorities: registrar.Authorities()}); err != nil {
		return err
	}

	var asked request
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&asked); errors.Is(err, io.EOF) {
		return nil // It came only for the greeting.
	} else if err != nil {
		return errors.New("its request is malformed, too long or late") // The cause might quote a secret.
	}

	var admission Admission
	petition, err := asked.prove(conn, state)
	if err == nil {
		admission, err = registrar.Admit(ctx, petition)
	}
	return cmp.Or(err, send(conn, replyOf(admission, err)))
}

func (r request) prove(conn net.Conn, state tls.ConnectionState) (Petition, error) {
	bound, err := binding(state)
	if err != nil {
		return Petition{}, mib.Refuse(mib.ErrInvalid, "joining needs TLS 1.3")
	}
	proof, err := x509.ParseCertificateRequest(r.Proof)
	if err != nil || proof.Subject.CommonName != bound || proof.CheckSignature() != nil {
		return Petition{}, mib.Refuse(mib.ErrInvalid, "the request does not prove that its sender holds the key")
	}

	// A zone is the name of an interface, which differs between the two machines.
	from, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	source, stated := from.Addr().Unmap(), r.Address.Addr().Unmap()
	if source.WithZone("") != stated.WithZone("") {
		return Petition{}, mib.Refuse(mib.ErrInvalid, "the node calls from %s and asks for %s, and gets a certificate only for the address that it calls from; "+
			"behind NAT or a proxy, set it up with 'rackvane pki'", source, stated.WithZone(""))
	}

	address := netip.AddrPortFrom(source, r.Address.Port())
	if address.Port() == 0 || address.String() == conn.LocalAddr().String() {
		return Petition{}, mib.Refuse(mib.ErrInvalid, "the agent needs a fixed port that is not the collector's")
	}
	return Petition{Key: proof.PublicKey, Address: address, Name: r.Name, Secret: r.Secret}, nil
}

func replyOf(admission Admission, err error) reply {
	if err == nil {
		return reply{Admission: admission}
	}

	refusal := reply{Error: err.Error()}
	for name, reason := range reasons {
		if errors.Is(err, reason) {
			refusal.Reason = name
		}
	}
	return refusal
}
