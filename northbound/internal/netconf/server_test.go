package netconf

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func listening(t *testing.T, idle time.Duration) *Server {
	t.Parallel()
	cfg, _ := testConfig(t)
	cfg.IdleTimeout = idle
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, err := New(cfg, listener)
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, server.Run)
	return server
}

type client struct {
	*ssh.Client
	*wire.Framer
	t   *testing.T
	out io.Writer
}

func (s *Server) dial(user, password string) (*ssh.Client, error) {
	return ssh.Dial("tcp", s.Addr().String(), &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.Password(password)}, HostKeyCallback: ssh.FixedHostKey(s.HostKey.PublicKey()),
	})
}

func (s *Server) connect(t *testing.T, user string, hello wire.Hello) *client {
	t.Helper()
	conn, err := s.dial(user, "pw")
	if err != nil {
		t.Fatal(err)
	}
	return openSession(t, conn, hello)
}

func openSession(t *testing.T, conn *ssh.Client, hello wire.Hello) *client {
	t.Helper()
	t.Cleanup(func() { _ = conn.Close() })
	channel, requests, err := conn.OpenChannel("session", nil)
	if err != nil {
		t.Fatal(err)
	}
	go ssh.DiscardRequests(requests)
	if ok, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"netconf"})); !ok {
		t.Fatal("no subsystem: ", err)
	}
	c := &client{Client: conn, Framer: wire.NewFramer(channel, channel), t: t, out: channel}
	if err := c.Send(hello.Node()); err != nil {
		t.Fatal(err)
	}
	c.receive()
	c.Chunked = hello.Has(wire.Base11)
	return c
}

var (
	base10 = wire.Hello{Capabilities: []string{wire.Base10}}
	base11 = wire.Hello{Capabilities: []string{wire.Base11}}
)

func (c *client) receive() string {
	c.t.Helper()
	message, err := c.Read(1 << 20)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(message)
}

func (c *client) ask(operation string) string {
	c.t.Helper()
	if message := rpc(operation); c.Chunked {
		fmt.Fprintf(c.out, "\n#%d\n%s\n##\n", len(message), message)
	} else {
		fmt.Fprint(c.out, message, "]]>]]>")
	}
	return c.receive()
}

func (c *client) expect(operation, want string) {
	c.t.Helper()
	if reply := c.ask(operation); !strings.Contains(reply, want) {
		c.t.Fatalf("%s: want %s in %s", operation, want, reply)
	}
}

func (c *client) expectEnd() {
	c.t.Helper()
	if message, err := c.Read(1 << 20); err == nil {
		c.t.Fatalf("the session goes on, with %s", message)
	}
}

func TestMalformedXMLLeavesTheSessionOpen(t *testing.T) {
	server := listening(t, 0)
	for tag, hello := range map[string]wire.Hello{"operation-failed": base10, "malformed-message": base11} {
		c := server.connect(t, "admin", hello)
		c.expect("<get>", `message-id="7"><rpc-error><error-type>rpc</error-type><error-tag>`+tag)
		c.expect("<close-session/>", ok)
		c.expectEnd()
	}
}

func TestBadFramingEndsTheSession(t *testing.T) {
	server := listening(t, 0)
	for _, test := range []struct {
		hello       wire.Hello
		stream, tag string
	}{
		{hello: base11, stream: "\n#x\n", tag: "malformed-message"},
		{hello: base11, stream: fmt.Sprintf("\n#%d\n", maxRequestBytes+1), tag: "too-big"},
		{hello: base10, stream: strings.Repeat("x", maxRequestBytes+100), tag: "too-big"},
	} {
		c := server.connect(t, "admin", test.hello)
		c.expect(lock, ok) // The session before has left no lock.
		fmt.Fprint(c.out, test.stream)
		if reply := c.receive(); errorTag(reply) != test.tag {
			t.Errorf("%.20q: %s", test.stream, reply)
		}
		c.expectEnd()
	}
}

func TestBadHelloEndsTheSession(t *testing.T) {
	server := listening(t, 0)
	server.connect(t, "admin", wire.Hello{Capabilities: []string{"urn:other"}}).expectEnd()
	server.connect(t, "admin", wire.Hello{Capabilities: base11.Capabilities, SessionID: "4"}).expectEnd()
}

func TestDroppedConnectionReleasesItsLock(t *testing.T) {
	server := listening(t, 0)
	first, second := server.connect(t, "admin", base11), server.connect(t, "admin", base11)
	first.expect(lock, ok)
	second.expect(lock, "<error-info><session-id>1</session-id>")
	second.expect(editConfig("", added("", another)), "in-use")
	_ = first.Close()
	testenv.Eventually(t, func() error {
		if reply := second.ask(lock); !strings.Contains(reply, ok) {
			return fmt.Errorf("lock: %s", reply)
		}
		return nil
	})
}

func TestIdleSessionEndsUnlessItSubscribes(t *testing.T) {
	server := listening(t, 2*time.Second)
	subscriber := server.connect(t, "reader", base11)
	subscriber.expect("<create-subscription/>", ok)
	server.connect(t, "reader", base11).expectEnd()
	server.Store.Update(func(txn *mib.Txn) { txn.Put(&yang.TopologyNode{Id: new("n3")}) })
	if event := subscriber.receive(); !strings.Contains(event, `<node-added xmlns="urn:rackvane:topology"><id>n3</id></node-added>`) {
		t.Error(event)
	}
}

func (s *Server) reload(t *testing.T, users ...rackvane.User) {
	t.Helper()
	if err := s.Keyring.Reload(rackvane.TLS{}, users); err != nil {
		t.Fatal(err)
	}
}

func TestADemotedAdminLosesTheLockAndGoesOnReading(t *testing.T) {
	server := listening(t, 0)
	demoted := server.connect(t, "admin", base11)
	demoted.expect(lock, ok)

	server.reload(t, rackvane.User{Name: "admin", Password: "pw"}, rackvane.User{Name: "reader", Role: "admin", Password: "pw"})
	server.connect(t, "reader", base11).expect(editConfig("", added("", another)), ok)
	demoted.expect(lock, "access-denied")
	demoted.expect("<get/>", "gpu01")
}

func TestASessionEndsWithItsCredentials(t *testing.T) {
	keys := make([]ssh.Signer, 2)
	for i := range keys {
		var err error
		if keys[i], err = StoredHostKey(filepath.Join(t.TempDir(), "key.json")); err != nil {
			t.Fatal(err)
		}
	}
	admin := func(password string, key int) rackvane.User {
		line := string(ssh.MarshalAuthorizedKey(keys[key].PublicKey()))
		return rackvane.User{Name: "admin", Role: "admin", Password: password, AuthorizedKeys: []string{line}}
	}

	for name, c := range map[string]struct {
		method        ssh.AuthMethod
		harmless, end rackvane.User
	}{
		"removed user":     {method: ssh.Password("pw"), harmless: admin("pw", 0), end: rackvane.User{Name: "other"}},
		"changed password": {method: ssh.Password("pw"), harmless: admin("pw", 1), end: admin("new", 0)},
		"removed key":      {method: ssh.PublicKeys(keys[0]), harmless: admin("new", 0), end: admin("pw", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			server := listening(t, 0)
			server.reload(t, admin("pw", 0))
			conn, err := ssh.Dial("tcp", server.Addr().String(), &ssh.ClientConfig{
				User: "admin", Auth: []ssh.AuthMethod{c.method}, HostKeyCallback: ssh.FixedHostKey(server.HostKey.PublicKey()),
			})
			if err != nil {
				t.Fatal(err)
			}
			session := openSession(t, conn, base11)
			session.expect("<create-subscription/>", ok)

			server.reload(t, c.harmless)
			session.expect(lock, ok)

			server.reload(t, c.end)
			if holder, _ := server.Datastore.Holder(); holder != 0 {
				t.Fatal("the session keeps its lock")
			}
			session.expectEnd()
		})
	}
}

func TestOnlyNETCONFIsServedAndOnlyToUsers(t *testing.T) {
	server := listening(t, 0)
	for _, login := range [][2]string{{"admin", "wrong"}, {"nobody", ""}} {
		if _, err := server.dial(login[0], login[1]); err == nil {
			t.Errorf("%q logged in", login)
		}
	}
	conn, err := server.dial("admin", "pw")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Dial("tcp", server.Addr().String()); err == nil {
		t.Error("a port was forwarded")
	}
	channel, err := conn.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	if channel.Shell() == nil || channel.RequestSubsystem("sftp") == nil {
		t.Error("a shell or another subsystem was granted")
	}
}

func (s *Server) greeting(t *testing.T) string {
	conn, err := net.Dial("tcp", s.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line
}

func TestIdleConnectionsKeepOutNoUser(t *testing.T) {
	server := listening(t, 0)
	established := server.connect(t, "admin", base11)
	for i := range maxAnonymousPerHost + 1 {
		if line := server.greeting(t); !strings.HasPrefix(line, "SSH-") {
			t.Fatalf("connection %d: %q", i, line)
		}
	}
	server.connect(t, "admin", base11)
	established.expect(lock, ok)
}

func TestEachUserHasItsOwnSessions(t *testing.T) {
	server := listening(t, 0)
	var last *client
	for range maxSessionsPerUser {
		last = server.connect(t, "reader", base11)
	}
	server.connect(t, "admin", base11).expect(lock, ok)

	oneMore := func() error {
		conn, err := server.dial("reader", "pw")
		if err != nil {
			return err
		}
		defer conn.Close()
		_, _, err = conn.OpenChannel("session", nil)
		return err
	}
	if err := oneMore(); err == nil || !strings.Contains(err.Error(), "a user may have 64 sessions") {
		t.Fatalf("one more: %v", err)
	}
	_ = last.Close()
	testenv.Eventually(t, oneMore)
}

func TestHostKeyIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key.json")
	first, err := StoredHostKey(path)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := StoredHostKey(path); err != nil || ssh.FingerprintSHA256(again.PublicKey()) != ssh.FingerprintSHA256(first.PublicKey()) {
		t.Errorf("another key, or %v", err)
	}
	if err := os.WriteFile(path, []byte(`{"version":1,"data":"x"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := StoredHostKey(path); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a damaged file: %v", err)
	}
}

func TestLibraryServesEveryModuleOfOurs(t *testing.T) {
	l, err := newLibrary(true, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range l.schemas {
		if ours := strings.HasPrefix(s.Name, "rackvane-"); ours != strings.Contains(s.source, `namespace "`+s.Namespace+`"`) {
			t.Errorf("%s@%s has the source %.40q", s.Name, s.Revision, s.source)
		}
	}
	older := fstest.MapFS{"ietf-network.yang": {Data: []byte("module ietf-network { revision 2015-06-08; }")}}
	if _, err := newLibrary(true, older); err == nil {
		t.Error("a folder that holds only another revision was taken")
	}
}
