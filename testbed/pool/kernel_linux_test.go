package pool_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

func TestPortsGetAddresses(t *testing.T) {
	fixture.Binary(t)
	if !netns.Enter(t) {
		return
	}
	here := netns.Current(t)
	netns.Cable(here, "pool0", here, "swp1")
	r := newRig(t)
	box, leaf := r.agent("box", "ports: [pool0], "+acc0), r.agent("leaf1", "ports: [swp1]")
	east := r.collector("east", "pool: {prefix: 10.99.0.0/24}", box, leaf)
	awaitAddresses(t, "10.99.0.1/24", "10.99.0.2/24")

	east.kill()
	east.settings = strings.Replace(east.settings, "10.99", "10.98", 1)
	east.start()
	awaitAddresses(t, "10.98.0.1/24", "10.98.0.2/24")

	var left string
	testenv.Eventually(t, func() error {
		for _, port := range east.list().Ports {
			if port.Node == "box" && strings.HasPrefix(port.Address, "10.98") {
				left = port.Address
				return nil
			}
		}
		return errors.New("the collector does not show the new address")
	})
	leaf.kill()
	leaf.settings = strings.Replace(leaf.settings, "[swp1]", "[]", 1)
	leaf.start()
	awaitAddresses(t, left)
}

func awaitAddresses(t *testing.T, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		addresses, err := net.InterfaceAddrs()
		var got []string
		for _, address := range addresses {
			if strings.HasPrefix(address.String(), "10.") {
				got = append(got, address.String())
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("the kernel has %q, want %q", got, want))
		}
		return nil
	})
}

func TestAFullDisk(t *testing.T) {
	fixture.Binary(t)
	if !netns.EnterAsRoot(t) {
		return
	}
	r := newRig(t)
	for _, name := range []string{"east.state", "box.state"} {
		dir := filepath.Join(r.dir, name)
		if err := errors.Join(os.Mkdir(dir, 0o700), syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m")); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	}
	fill := func(p *process) (empty func()) {
		filler := p.path(".state/filler")
		if err := os.WriteFile(filler, bytes.Repeat([]byte("x"), 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		return func() { _ = os.Remove(filler) }
	}
	east, box, _, _ := r.smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 1")

	empty := fill(box)
	east.refuses("allocate --id b --host gpu02 --kind ai --count 1 --timeout 5s", "no space left")
	empty()
	east.must("allocate --id b --host gpu02 --kind ai --count 1")
	want := east.list().Entities

	empty = fill(east)
	acknowledged := 2
	for ; ; acknowledged++ { // The ledger's spare pages take a few more.
		_, err := east.try("admin", fmt.Sprintf("allocate --id q%d --host gpu01 --kind ai --model %s --queue --no-wait", acknowledged, strings.Repeat("m", 255)))
		if err != nil && strings.Contains(err.Error(), "no space left") {
			break
		} else if err != nil || acknowledged > 500 {
			t.Fatalf("after %d requests: %v", acknowledged, err)
		}
	}
	east.awaitSame(want)
	east.kill()
	east.start()
	east.awaitSame(want)
	if got := len(east.list().Requests); got != acknowledged {
		t.Errorf("%d requests are left of the %d acknowledged", got, acknowledged)
	}
	empty()
	testenv.Eventually(t, func() error {
		_, err := east.try("admin", "allocate --id c --host gpu01 --kind ai --count 2")
		return err
	})
}
