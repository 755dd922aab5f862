package auth

import (
	"crypto/x509"
	"math"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// OwnChains returns the ways from the keyring's own certificate to one of its
// authorities or, if there is none, that certificate alone. It is nil without one.
func (k *Keyring) OwnChains() [][]*x509.Certificate {
	c := k.current.Load()
	if c.certificates == nil {
		return nil
	}

	own, intermediates := c.certificates[0], x509.NewCertPool()
	for _, encoded := range own.Certificate[1:] {
		if intermediate, err := x509.ParseCertificate(encoded); err == nil {
			intermediates.AddCert(intermediate)
		}
	}

	verified, err := own.Leaf.Verify(x509.VerifyOptions{
		Roots:         c.authorities,
		Intermediates: intermediates,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	if err != nil {
		return chains{{own.Leaf}}
	}
	return verified
}

// PutExpiry writes /tls/certificate for a certificate's chains, of which the one that
// lasts longest counts.
func PutExpiry(txn *mib.Txn, verified [][]*x509.Certificate) {
	if len(verified) == 0 {
		return
	}
	chain := slices.MaxFunc(verified, func(a, b []*x509.Certificate) int {
		return compareEnds(slices.MinFunc(a, compareEnds), slices.MinFunc(b, compareEnds))
	})

	identity := expiryRow(yang.CertificateUseIdentity, chain[0])
	if pki.OfJoinedNode(chain) {
		identity.Renews = timestamp(pki.RenewalTime(chain[0]))
	}
	txn.Put(identity)

	if len(chain) > 1 {
		txn.Put(expiryRow(yang.CertificateUseAuthority, slices.MinFunc(chain[1:], compareEnds)))
	} else {
		txn.Delete(&yang.TlsCertificate{Use: yang.CertificateUseAuthority})
	}
}

func compareEnds(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

func expiryRow(use yang.CertificateUse, c *x509.Certificate) *yang.TlsCertificate {
	return &yang.TlsCertificate{
		Use:     use,
		Subject: new(yang.ColumnFor[*yang.TlsCertificate]("subject").Fit(c.Subject.CommonName)),
		Ends:    timestamp(c.NotAfter),
	}
}

func timestamp(t time.Time) *uint32 { return new(uint32(min(max(t.Unix(), 1), math.MaxUint32))) }
