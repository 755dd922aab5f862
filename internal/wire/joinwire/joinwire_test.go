package joinwire

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A doorman refuses each petition that gets as far as him, and says what it was.
type doorman struct{ authorities []*x509.Certificate }

func (d doorman) Authorities() [][]byte { return pki.DER(d.authorities) }

func (doorman) Admit(_ context.Context, p Petition) (Admission, error) {
	return Admission{}, mib.Refuse(mib.ErrConflict, "heard from %s", p.Address)
}

// dial returns a call to a server that takes one, and what Serve will return.
func dial(t *testing.T) (*Call, <-chan error) {
	files := fixture.Certificates(t)("collector")
	authorities := must(pki.ReadCertificates(files.CA))
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(files.Cert, files.Key))},
		NextProtos:   []string{Protocol},
	}))
	defer listener.Close()

	served := make(chan error, 1)
	go func() {
		conn := must(listener.Accept()).(*tls.Conn)
		defer conn.Close()
		served <- errors.Join(conn.Handshake(), Serve(t.Context(), conn, conn.ConnectionState(), doorman{authorities}))
	}()

	call := must(Dialer{Trusts: Among(authorities)}.Dial(t.Context(), listener.Addr().String()))
	t.Cleanup(call.Close)
	return call, served
}

func newKey(t *testing.T) crypto.Signer { return must(pki.OpenKey(filepath.Join(t.TempDir(), "key"))) }

func TestAPetitionIsForTheAddressThatItComesFrom(t *testing.T) {
	for address, says := range map[string]string{
		"127.0.0.1:9339":          "heard from 127.0.0.1:9339",
		"[::ffff:127.0.0.1]:9339": "heard from 127.0.0.1:9339",
		"127.0.0.2:9339":          "only for the address that it calls from",
		"0.0.0.0:9339":            "only for the address that it calls from",
		"127.0.0.1:0":             "a fixed port",
	} {
		call, _ := dial(t)
		if _, _, err := call.ask(newKey(t), request{Address: netip.MustParseAddrPort(address)}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAProofHoldsOnlyForItsKeyAndItsConnection(t *testing.T) {
	prove := func(c *Call) []byte {
		asked := new(x509.CertificateRequest)
		asked.Subject.CommonName = must(binding(c.conn.ConnectionState()))
		return must(x509.CreateCertificateRequest(rand.Reader, asked, newKey(t)))
	}
	other, _ := dial(t)

	for name, c := range map[string]struct {
		proof func(*Call) []byte
		want  error
	}{
		"its own":  {proof: prove, want: mib.ErrConflict},
		"another":  {proof: func(*Call) []byte { return prove(other) }, want: mib.ErrInvalid},
		"none":     {proof: func(*Call) []byte { return nil }, want: mib.ErrInvalid},
		"unsigned": {proof: func(c *Call) []byte { p := prove(c); p[len(p)-1] ^= 1; return p }, want: mib.ErrInvalid},
	} {
		call, served := dial(t)
		if err := send(call.conn, request{Proof: c.proof(call), Address: netip.MustParseAddrPort("127.0.0.1:9339")}); err != nil {
			t.Fatal(err)
		}
		if err := <-served; !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestALongRequestIsNotRead(t *testing.T) {
	call, served := dial(t)
	_ = send(call.conn, request{Name: strings.Repeat("n", maxRequestBytes)}) // The server may have hung up.
	if err := <-served; err == nil || !strings.Contains(err.Error(), "too long") {
		t.Error(err)
	}
}
