package auth_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

const certificateLife = time.Hour

// A pipe is the server's end of a connection.
type pipe struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (p pipe) Context() context.Context { return p.ctx }

func (p pipe) Close() error {
	p.cancel()
	return p.Conn.Close()
}

// A meeting is a connection between a server and a client, who is its admin.
type meeting struct {
	server, client *auth.Keyring
	serverFiles    rackvane.TLS
	accepted       pipe
	login          auth.Login
	hungUp         chan error // By the client.
}

var admins = []rackvane.User{{Name: "admin", Role: "admin"}}

func meet(t *testing.T) *meeting {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	issue := fixture.CertificatesLasting(t, certificateLife)
	m := &meeting{server: new(auth.Keyring), client: new(auth.Keyring), serverFiles: issue("server"), hungUp: make(chan error, 1)}
	check(m.server.Reload(m.serverFiles, admins))
	check(m.client.Reload(issue("admin"), nil))
	config, err := m.server.ServerTLS()
	check(err)

	near, far := net.Pipe()
	m.accepted.Conn = near
	m.accepted.ctx, m.accepted.cancel = context.WithCancel(t.Context())
	server, client := tls.Server(m.accepted, config), tls.Client(far, m.client.ClientTLS("localhost"))
	go func() { _, _ = client.Read(make([]byte, 1)) }()
	t.Cleanup(func() { _ = far.Close() })
	check(server.Handshake())

	m.login = m.server.ByCertificate(new(server.ConnectionState()))
	t.Cleanup(m.client.WatchServer(client.ConnectionState(), func(err error) { m.hungUp <- err }))
	return m
}

func (m *meeting) expectClient(t *testing.T, trusted bool) {
	t.Helper()
	user, err := m.login.Identity()
	if open := m.accepted.ctx.Err() == nil; open != trusted || (err == nil) != trusted || user.Admin != trusted {
		t.Fatalf("open is %t and the login gives %v, %v; want trust to be %t", open, user, err, trusted)
	}
}

func TestBothEndsHangUpWhenACertificateExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := meet(t)
		time.Sleep(certificateLife - time.Second)
		m.expectClient(t, true)
		if len(m.hungUp) > 0 {
			t.Fatal(<-m.hungUp)
		}

		time.Sleep(2 * time.Second)
		m.expectClient(t, false)
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](<-m.hungUp); !ok || invalid.Reason != x509.Expired {
			t.Errorf("the client's reason is %v", invalid)
		}
	})
}

func TestOnlyTheLossOfItsAuthorityEndsAConnection(t *testing.T) {
	for _, authority := range []string{fixture.Certificates(t)("other").CA, ""} {
		m := meet(t)
		if err := m.server.Reload(m.serverFiles, admins); err != nil {
			t.Fatal(err)
		}
		m.expectClient(t, true)

		m.serverFiles.CA = authority
		if err := m.server.Reload(m.serverFiles, admins); err != nil {
			t.Fatal(err)
		}
		m.expectClient(t, false)
	}
}

func TestAConnectionIsClosedBeforeItsCallsAreJudged(t *testing.T) {
	m := meet(t)
	const calls = 100
	late := 0
	for range calls {
		t.Cleanup(m.login.Watch(func(_ auth.Identity, err error) {
			if err != nil && m.accepted.Context().Err() != nil {
				late++
			}
		}))
	}

	m.serverFiles.CA = fixture.Certificates(t)("other").CA
	if err := m.server.Reload(m.serverFiles, admins); err != nil {
		t.Fatal(err)
	}
	if late != calls {
		t.Errorf("only %d of %d calls found the connection closed", late, calls)
	}
}

func TestTheTargetsAuthorityVouchesForNobodyElse(t *testing.T) {
	files, outsider := fixture.Certificates(t)("collector"), fixture.Certificates(t)("admin")
	files.TargetCA = outsider.CA
	keyring, err := auth.NewKeyring(files, admins)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair(outsider.Cert, outsider.Key)
	if err != nil {
		t.Fatal(err)
	}

	listening, _ := keyring.ServerTLS()
	listening, _ = listening.GetConfigForClient(new(tls.ClientHelloInfo))
	for peer, authorities := range map[string]*x509.CertPool{
		"target": keyring.TargetTLS("").RootCAs, "member": keyring.ClientTLS("").RootCAs, "user": listening.ClientCAs,
	} {
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: authorities}); (err == nil) != (peer == "target") {
			t.Errorf("as a %s: %v", peer, err)
		}
	}
}
