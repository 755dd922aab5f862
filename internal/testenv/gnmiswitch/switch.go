package gnmiswitch

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rackvane/rackvane"
)

// The login that every switch takes.
const (
	Username = "noc"
	Password = "example"
)

// A Switch is a running simulation.
type Switch struct {
	System
	Hostname, ChassisID, Address string

	// Certificate is what new connections are shown.
	Certificate atomic.Pointer[tls.Certificate]

	mu       sync.Mutex
	leaves   map[string]any // By path. It is replaced, never changed.
	changed  chan struct{}  // Closed by the next change.
	requests []*gpb.SubscriptionList
	logins   int
}

// Start serves a switch with four ports until the test ends. The number ends its
// loopback address, and is part of its MACs.
func Start(t testing.TB, system System, hostname string, number byte) *Switch {
	t.Helper()
	s := &Switch{
		System: system.withDefaults(), Hostname: hostname, ChassisID: fmt.Sprintf("02:00:00:00:%02x:00", number),
		changed: make(chan struct{}),
	}
	s.Certificate.Store(SelfSigned(t, time.Now(), cmp.Or(system.CertificateLife, 365*24*time.Hour)))

	s.Set("/system/state", map[string]any{"/hostname": hostname})
	s.Set("/lldp/state", map[string]any{"/system-name": hostname, "/chassis-id": s.ChassisID, "/chassis-id-type": "MAC_ADDRESS"})
	for n := 1; n <= 4; n++ {
		s.Set(s.lldpPort(n), map[string]any{"/state/name": s.Key(n)})
		s.Set(s.Interface(n), map[string]any{
			"/state/type": "iana-if-type:ethernetCsmacd", "/state/ifindex": firstIfIndex + n, "/state/mtu": 9216,
			"/state/admin-status": "UP", "/state/oper-status": "UP", "/state/last-change": 1_700_000_000_000_000_000,
			"/state/counters/in-octets": 0, "/state/counters/in-errors": 1000, "/state/counters/carrier-transitions": 3,
			"/ethernet/state/mac-address": fmt.Sprintf("02:00:00:00:%02x:%02x", number, n),
			"/ethernet/state/port-speed":  "openconfig-if-ethernet:SPEED_400GB", "/ethernet/state/counters/in-crc-errors": 0,
		})
	}

	s.listen(t, fmt.Sprintf("127.0.0.%d:0", number))
	return s
}

func (s *Switch) listen(t testing.TB, address string) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	s.Address = listener.Addr().String()

	transport := insecure.NewCredentials()
	if !s.Plaintext {
		current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.Certificate.Load(), nil }
		transport = credentials.NewTLS(&tls.Config{GetCertificate: current})
	}

	server := grpc.NewServer(grpc.Creds(transport))
	gpb.RegisterGNMIServer(server, service{Switch: s})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
}

// SelfSigned returns a certificate with a new key, as a switch makes for itself.
func SelfSigned(t testing.TB, from time.Time, life time.Duration) *tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}

	template := &x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, NotBefore: from, NotAfter: from.Add(life)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}
}

// Target returns the settings with which the switch is read.
func (s *Switch) Target() rackvane.Target {
	target := rackvane.Target{Address: s.Address, Username: Username, Password: Password, Plaintext: s.Plaintext}
	if !s.Plaintext {
		target.HostKey = "accept-new"
	}
	return target
}

// Interface returns the path of the nth port.
func (s *Switch) Interface(n int) string { return "/interfaces/interface[name=" + s.Key(n) + "]" }

func (s *Switch) lldpPort(n int) string { return "/lldp" + s.Interface(n) }

// Set changes leaves under a path, all at once.
func (s *Switch) Set(under string, leaves map[string]any) {
	s.change(func(all map[string]any) {
		for path, value := range leaves {
			if !containsAny(under+path, s.Lacks) {
				all[under+path] = value
			}
		}
	})
}

// Delete removes what is under a path.
func (s *Switch) Delete(under string) {
	s.change(func(all map[string]any) {
		maps.DeleteFunc(all, func(path string, _ any) bool { return strings.HasPrefix(path, under+"/") })
	})
}

func (s *Switch) change(edit func(map[string]any)) {
	s.mu.Lock()
	defer s.mu.Unlock()

	leaves := map[string]any{}
	maps.Copy(leaves, s.leaves)
	edit(leaves)

	close(s.changed)
	s.leaves, s.changed = leaves, make(chan struct{})
}

// A Neighbor is what a port hears.
type Neighbor struct{ Name, ChassisID, PortID, PortDescription, Address string }

// Hear gives the nth port a neighbour.
func (s *Switch) Hear(n int, heard Neighbor) {
	leaves := map[string]any{
		"/state/system-name": heard.Name, "/state/chassis-id": heard.ChassisID, "/state/chassis-id-type": "MAC_ADDRESS",
		"/state/port-id": heard.PortID, "/state/port-description": heard.PortDescription,
	}
	if s.AddressLeaf == "" {
		leaves["/state/management-address"] = heard.Address
	} else if heard.Address != "" {
		leaves[fmt.Sprintf(s.AddressLeaf, heard.Address)] = "ipv4"
	}
	s.Set(s.lldpPort(n)+"/neighbors/neighbor[id=1]", leaves)
}

// Unplug takes the nth port's neighbours away.
func (s *Switch) Unplug(n int) { s.Delete(s.lldpPort(n) + "/neighbors") }

// Cable makes two ports hear each other.
func Cable(a *Switch, aPort int, b *Switch, bPort int) {
	a.Hear(aPort, Neighbor{Name: b.Hostname, ChassisID: b.ChassisID, PortID: b.PortID(bPort)})
	b.Hear(bPort, Neighbor{Name: a.Hostname, ChassisID: a.ChassisID, PortID: a.PortID(aPort)})
}

// TakeRequests returns the subscriptions asked for since it was last called.
func (s *Switch) TakeRequests() []*gpb.SubscriptionList {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// Logins returns how many calls have brought the password.
func (s *Switch) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}
