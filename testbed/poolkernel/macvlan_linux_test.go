package poolkernel

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

func TestMacvlanUnprivileged(t *testing.T) {
	t.Parallel()
	binary := fixture.Binary(t)
	if !netns.Enter(t) {
		return
	}
	box, host, outside := netns.Current(t), netns.New(t), netns.New(t)
	netns.Cable(box, "m1", host, "mgmt")
	box.AddAddress("m1", "10.0.1.1/24")
	host.AddAddress("mgmt", "10.0.1.2/24")
	netns.Cable(box, "eth1", outside, "swp1")
	outside.AddAddress("swp1", "192.0.2.1/24")
	var server net.Listener
	outside.Do(func() (err error) {
		server, err = net.Listen("tcp", "192.0.2.1:0")
		return err
	})
	defer server.Close()

	d := newDomain(t, binary)
	d.collector("",
		d.agent(here, "box", "127.0.0.1:9339", "devices: [{name: lan0, backend: macvlan, kind: network, parent: eth1, entities: 1}]"),
		d.agent(func(cmd *exec.Cmd) error { host.Do(cmd.Start); return nil }, "gpu01", "10.0.1.2:9339", "host: true"))
	d.await("pool", func(l listing) bool { return len(l.Hosts) == 1 && l.count("free") == 1 })

	link := d.allocate("gpu01", "network").LocalDevice
	host.AddAddress(link, "192.0.2.2/24")
	host.Do(func() error {
		conn, err := net.DialTimeout("tcp", server.Addr().String(), time.Minute)
		if err != nil {
			return err
		}
		return conn.Close()
	})

	d.pool("release --id gpu01-network")
	for _, namespace := range []*netns.Namespace{box, host} {
		links, err := namespace.Netlink.LinkList()
		must(t, err)
		for _, link := range links {
			if link.Type() == "macvlan" {
				t.Errorf("%s is left", link.Attrs().Name)
			}
		}
	}
	if l := d.pool("list"); l.count("free") != 1 {
		t.Errorf("got %+v", l)
	}
}
