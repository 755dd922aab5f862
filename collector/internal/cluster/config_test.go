package cluster

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/tap"

	"github.com/rackvane/rackvane"
)

func TestSettings(t *testing.T) {
	local := []string{"http://127.0.0.1:2379"}
	for _, c := range []struct {
		cfg         rackvane.Etcd
		bound, want string
	}{
		{cfg: rackvane.Etcd{Endpoints: local}, bound: "192.0.2.1:9340", want: "192.0.2.1:9340"},
		{
			cfg:   rackvane.Etcd{Endpoints: []string{" 127.0.0.1", "HTTP://127.0.0.2:1/"}, Advertise: "east1"},
			bound: "[::]:9340",
			want:  "east1:9340",
		},
		{cfg: rackvane.Etcd{Endpoints: local, Advertise: "2001:db8::1"}, bound: "[::]:9340", want: "[2001:db8::1]:9340"},
		{cfg: rackvane.Etcd{Endpoints: local, Advertise: "nat:443"}, bound: "[::]:9340", want: "nat:443"},
		{cfg: rackvane.Etcd{Endpoints: local, Advertise: "0.0.0.0"}, bound: "[::]:9340", want: "etcd.advertise is"},
		{cfg: rackvane.Etcd{Endpoints: local, Advertise: "https://east1:9340"}, bound: "[::]:9340", want: "etcd.advertise is"},
		{cfg: rackvane.Etcd{Endpoints: local}, bound: "", want: "gnmi.listen is not"},
		{cfg: rackvane.Etcd{Endpoints: local, Lease: time.Second}, bound: "", want: "etcd.lease"},
		{cfg: rackvane.Etcd{Endpoints: local, Username: "east"}, bound: "", want: "go together"},
		{cfg: rackvane.Etcd{Endpoints: local, TLS: rackvane.TLS{CA: "ca.pem"}}, bound: "", want: "use https"},
		{cfg: rackvane.Etcd{Endpoints: []string{"http://a", "https://b"}}, bound: "", want: "mixes"},
		{cfg: rackvane.Etcd{Endpoints: []string{"http://east:hush@a"}}, bound: "", want: "no user or path"},
	} {
		var got string
		site, err := NewSite(c.cfg, "east", rackvane.TLS{})
		if err == nil {
			got, err = site.advertised(c.bound)
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hush") {
			t.Errorf("%+v: got %q, want %q", c.cfg, got, c.want)
		}
	}
	if _, err := NewSite(rackvane.Etcd{Endpoints: local}, "", rackvane.TLS{}); err == nil {
		t.Error("a cluster without a domain")
	}
}

func TestChoosingAnAddress(t *testing.T) {
	list := func(s string) (all []netip.Addr) {
		for _, field := range strings.Fields(s) {
			all = append(all, netip.MustParseAddr(field))
		}
		return all
	}
	for _, c := range [][3]string{
		{"127.0.0.1 192.0.2.2", "192.0.2.1 192.0.2.2", "192.0.2.2"},
		{"127.0.0.1", "192.0.2.1", "192.0.2.1"},
		{"127.0.0.1", "192.0.2.1 192.0.2.2", "127.0.0.1"},
		{"", "192.0.2.1 192.0.2.2", "invalid IP"},
	} {
		if got := choose(list(c[0]), list(c[1])).String(); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestOnlyAMemberIsAdmitted(t *testing.T) {
	m := new(Member)
	m.standing.Store(&standing{members: []record{{Digest: digest("token")}, {}}})
	for token, admitted := range map[string]bool{"token": true, "": false, digest("token"): false} {
		if _, err := m.admit(t.Context(), &tap.Info{Header: metadata.Pairs(tokenHeader, token)}); (err == nil) != admitted {
			t.Errorf("%q: %v", token, err)
		}
	}
}
