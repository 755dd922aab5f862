package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newSigner returns a signer, and the authority's certificates.
func newSigner(t *testing.T, a *Authority) (*Signer, []*x509.Certificate) {
	cert, key, ca := filepath.Join(t.TempDir(), "signer.pem"), filepath.Join(t.TempDir(), "signer.key"), a.Files("").CA
	if err := os.WriteFile(cert, must(a.IssueSigner(must(OpenKey(key)).Public())), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(LoadSigner(cert, key, ca)), must(ReadCertificates(ca))
}

func newKey(t *testing.T) crypto.Signer { return must(OpenKey(filepath.Join(t.TempDir(), "key"))) }

func issue(s *Signer, name string, key crypto.Signer) []*x509.Certificate {
	return must(x509.ParseCertificates(slices.Concat(must(s.Issue(name, key.Public(), netip.MustParseAddr("192.0.2.11"), 400*time.Hour))...)))
}

func TestANodesCertificateIsForItsAddressAlone(t *testing.T) {
	s, roots := newSigner(t, must(Open(t.TempDir())))
	key := newKey(t)
	shown := issue(s, "collector.example.net", key)
	if !OfJoinedNode(must(Verify(shown, roots, x509.ExtKeyUsageServerAuth))) || OfJoinedNode(roots) {
		t.Error("it is not told from others")
	}

	for host, want := range map[string]bool{
		"192.0.2.11": true, ServerName(KeyID(key.Public())): true,
		"collector.example.net": false, "localhost": false, "127.0.0.1": false,
	} {
		if got := shown[0].VerifyHostname(host) == nil; got != want {
			t.Errorf("valid for %s: %t", host, got)
		}
	}
}

func TestTheSignersKeySignsNothingElse(t *testing.T) {
	s, roots := newSigner(t, must(Open(t.TempDir())))
	key := newKey(t)
	sign := func(c x509.Certificate, parent *x509.Certificate, signer any) *x509.Certificate {
		c.NotAfter = time.Now().Add(time.Hour)
		return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, &c, parent, key.Public(), signer))))
	}
	below := sign(x509.Certificate{Subject: pkix.Name{CommonName: "below"}, IsCA: true, BasicConstraintsValid: true}, s.certificate, s.key)

	for name, c := range map[string]struct {
		chain []*x509.Certificate
		use   x509.ExtKeyUsage
		says  string
	}{
		"a user's": {
			chain: []*x509.Certificate{sign(x509.Certificate{Subject: pkix.Name{CommonName: "admin"}}, s.certificate, s.key)},
			use:   x509.ExtKeyUsageClientAuth, says: "key usage",
		},
		"a host name's": {
			chain: []*x509.Certificate{sign(x509.Certificate{DNSNames: []string{"collector.example.net"}}, s.certificate, s.key)},
			use:   x509.ExtKeyUsageServerAuth, says: "not authorized to sign for this name",
		},
		"an authority's": {
			chain: []*x509.Certificate{sign(x509.Certificate{}, below, key), below},
			use:   x509.ExtKeyUsageServerAuth, says: "too many intermediates",
		},
	} {
		if _, err := Verify(append(c.chain, s.certificate), roots, c.use); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyAConstrainedSignerIsLoaded(t *testing.T) {
	a := must(Open(t.TempDir()))
	for _, name := range []string{authorityName, "collector"} {
		if name != authorityName {
			must(a.Issue(name, nil, time.Hour))
		}
		files := a.Files(name)
		if _, err := LoadSigner(files.Cert, files.Key, files.CA); err == nil || !strings.Contains(err.Error(), "path length 0") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnAuthorityWithoutIntermediatesKeepsItsHolders(t *testing.T) {
	a := must(Open(t.TempDir()))
	narrow := *a.certificate
	narrow.MaxPathLen, narrow.MaxPathLenZero = 0, true
	if err := a.sign(a.Files("").CA, &narrow, a.key.(crypto.Signer), time.Hour); err != nil {
		t.Fatal(err)
	}
	a = must(Load(a.dir))
	old := []*x509.Certificate{a.certificate}
	before := must(ReadCertificates(must(a.Issue("before", nil, time.Hour)).Cert))

	s, roots := newSigner(t, a)
	after := must(ReadCertificates(must(a.Issue("after", nil, time.Hour)).Cert))

	must(Verify(issue(s, "gpu1", newKey(t)), roots, x509.ExtKeyUsageServerAuth))
	must(Verify(before, roots, x509.ExtKeyUsageClientAuth))
	must(Verify(after, old, x509.ExtKeyUsageClientAuth))
}

func TestRenewalsAreSpread(t *testing.T) {
	s, _ := newSigner(t, must(Open(t.TempDir())))
	key := newKey(t)

	// Of a life of 400 hours. That a quarter of the span stays empty has a chance of 1 in 10^24.
	quarters := map[time.Duration]int{}
	for range 200 {
		c := issue(s, "gpu1", key)[0]
		left := c.NotAfter.Sub(RenewalTime(c))
		if left <= 100*time.Hour || left > 200*time.Hour {
			t.Fatalf("it is due %v before its end", left)
		}
		quarters[(left-1).Truncate(25*time.Hour)]++
	}
	if len(quarters) != 4 {
		t.Errorf("they are due at %v", quarters)
	}
}
