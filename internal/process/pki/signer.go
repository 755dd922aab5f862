package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	signerCommonName = "rackvane signer"
	// joinedUnit is the organizational unit of a signer, and of all that it signs.
	joinedUnit = "rackvane joined nodes"
	// joinedDomain holds the only DNS names that a signer can vouch for. No machine has one (RFC 6761).
	joinedDomain = "node.rackvane.invalid"
)

var serverUse = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}

// A Signer is the intermediate authority that a collector holds. What it signs
// serves only as a server, and can sign nothing.
type Signer struct {
	certificate *x509.Certificate
	chain       [][]byte
	key         crypto.PrivateKey
}

// IssueSigner returns a signer's certificate for a key. It lasts as long as the authority.
func (a *Authority) IssueSigner(key crypto.PublicKey) ([]byte, error) {
	if err := a.allowSigners(); err != nil {
		return nil, err
	}

	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: signerCommonName, OrganizationalUnit: []string{joinedUnit}},
		NotBefore: time.Now().Add(-clockSlack),
		NotAfter:  a.certificate.NotAfter,

		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage:                    x509.KeyUsageCertSign,
		ExtKeyUsage:                 serverUse,
		PermittedDNSDomains:         []string{joinedDomain},
		PermittedDNSDomainsCritical: true,
	}, a.certificate, key, a.key)
	return encodePEM(der), err
}

// allowSigners gives an authority of ours that allows no intermediate a certificate that
// does. Its key, name and end stay, so the old and the new vouch for the same holders.
func (a *Authority) allowSigners() (err error) {
	if !a.certificate.MaxPathLenZero {
		return nil
	}

	path := a.Files(authorityName).Cert
	key, canSign := a.key.(crypto.Signer)
	if !canSign || a.certificate.Issuer.CommonName != authorityCommonName {
		return fmt.Errorf("%s allows no intermediate authority, which joining needs; use one that does", path)
	}

	wider := *a.certificate
	wider.SerialNumber, wider.MaxPathLen, wider.MaxPathLenZero = nil, 1, false
	if err := a.sign(path, &wider, key, time.Until(wider.NotAfter)); err != nil {
		return err
	}
	a.certificate, err = readCertificate(path)
	return err
}

// LoadSigner reads a signer. It refuses one that could vouch for a user or for another
// authority, and one that none of the authorities in caFile vouches for.
func LoadSigner(certFile, keyFile, caFile string) (*Signer, error) {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}

	c := pair.Leaf
	if !c.IsCA || !c.MaxPathLenZero || !slices.Equal(c.ExtKeyUsage, serverUse) {
		return nil, fmt.Errorf("%s must be an intermediate authority with path length 0, and serverAuth as its only extended key usage", certFile)
	}

	chain, chainErr := ReadCertificates(certFile)
	authorities, authorityErr := ReadCertificates(caFile)
	if err := errors.Join(chainErr, authorityErr); err != nil {
		return nil, err
	}
	if _, err := Verify(chain, authorities, x509.ExtKeyUsageServerAuth); err != nil {
		return nil, fmt.Errorf("%s does not vouch for %s: %w", caFile, certFile, err)
	}
	return &Signer{certificate: c, chain: pair.Certificate, key: pair.PrivateKey}, nil
}

// Issue returns a joined node's certificate, and the intermediates after it. The name is
// only its subject: it is valid for the address and for its key's ServerName alone.
func (s *Signer) Issue(name string, key crypto.PublicKey, address netip.Addr, life time.Duration) ([][]byte, error) {
	now := time.Now()
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, OrganizationalUnit: []string{joinedUnit}},
		NotBefore: now.Add(-clockSlack),
		NotAfter:  slices.MinFunc([]time.Time{now.Add(life), s.certificate.NotAfter}, time.Time.Compare),

		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: serverUse,
		DNSNames:    []string{ServerName(KeyID(key))},
		IPAddresses: []net.IP{address.AsSlice()},
	}, s.certificate, key, s.key)
	if err != nil {
		return nil, err
	}
	return append([][]byte{der}, s.chain...), nil
}

// KeyID returns what a node's key is known by.
func KeyID(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // Every key that x509 reads encodes.
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:16])
}

// ServerName returns the name that only one key's certificates hold. A collector asks for
// it, so no other node passes for that one, even at its address.
func ServerName(keyID string) string { return keyID + "." + joinedDomain }

// IsServerName reports whether ServerName could have returned a name.
func IsServerName(name string) bool { return strings.HasSuffix(name, "."+joinedDomain) }

// OfJoinedNode reports whether a certificate in one of the chains is a signer's or a joined node's.
func OfJoinedNode(chains ...[]*x509.Certificate) bool {
	for _, chain := range chains {
		for _, c := range chain {
			if slices.Contains(c.Subject.OrganizationalUnit, joinedUnit) {
				return true
			}
		}
	}
	return false
}

// RenewalTime returns when a joined node's certificate is due: between a half and three
// quarters of its life. Its random serial number says where, so restarts do not move it.
func RenewalTime(c *x509.Certificate) time.Time {
	const steps = 1 << 16
	issued := c.NotBefore.Add(clockSlack)
	quarter := c.NotAfter.Sub(issued) / 4
	return issued.Add(2*quarter + quarter/steps*time.Duration(c.SerialNumber.Uint64()%steps))
}
