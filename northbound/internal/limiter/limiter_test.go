package limiter

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
)

// A door is a listener whose connections come from chosen hosts of loopback.
type door struct {
	net.Listener
	t *testing.T
}

func newDoor(t *testing.T, limits Limits) door {
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	d := door{Listener: Connections(plain, limits), t: t}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func (d door) enter(host byte) *Conn {
	d.t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}}
	client, err := dialer.Dial("tcp", d.Addr().String())
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = client.Close() })

	accepted, err := d.Accept()
	if err != nil {
		d.t.Fatal(err)
	}
	return accepted.(*Conn)
}

func TestTheOldestStrangerOfTheBusiestHostMakesRoom(t *testing.T) {
	for _, c := range []struct {
		hosts  []byte
		closed []int
	}{
		{hosts: []byte{1, 2, 2, 2}},
		{hosts: []byte{2, 2, 2, 2, 2}, closed: []int{0, 1}},
		{hosts: []byte{1, 2, 2, 3, 4}, closed: []int{1}},
	} {
		d := newDoor(t, Limits{Anonymous: 4, AnonymousPerHost: 3})
		var conns []*Conn
		for _, host := range c.hosts {
			conns = append(conns, d.enter(host))
		}

		var closed []int
		for i, conn := range conns {
			if conn.Context().Err() != nil {
				closed = append(closed, i)
			}
		}
		if !slices.Equal(closed, c.closed) {
			t.Errorf("from hosts %v, %v were closed; want %v", c.hosts, closed, c.closed)
		}
	}
}

func TestAClaimedConnectionCountsAgainstItsUserAlone(t *testing.T) {
	d := newDoor(t, Limits{Anonymous: 1, AnonymousPerHost: 1, PerUser: 1})
	nms, other := auth.Identity{Name: "nms"}, auth.Identity{Name: "other"}
	first := d.enter(1)
	for call := range 2 {
		if !first.Claim(nms) {
			t.Fatalf("call %d on a user's first connection was refused", call)
		}
	}
	if d.enter(1).Claim(nms) {
		t.Error("a user had two connections")
	}
	if !d.enter(1).Claim(other) || first.Context().Err() != nil {
		t.Error("one user's connection cost another's")
	}

	_ = first.Close()
	if !d.enter(1).Claim(nms) {
		t.Error("a closed connection still counts")
	}
}

func TestNoNumberOfReadersKeepsOutAnAdmin(t *testing.T) {
	quota := NewQuota(1)
	var release func()
	for i := range ReaderShares {
		var ok bool
		if release, ok = quota.Take(auth.Identity{Name: fmt.Sprint(i)}); !ok {
			t.Fatalf("reader %d was refused", i)
		}
	}

	late, admin := auth.Identity{Name: "late"}, auth.Identity{Name: "admin", Admin: true}
	expect := func(user auth.Identity, want bool) {
		t.Helper()
		if _, ok := quota.Take(user); ok != want {
			t.Errorf("%s: got %t", user.Name, ok)
		}
	}
	expect(late, false)
	expect(admin, true)
	expect(admin, false)

	release()
	release()
	expect(late, true)
	expect(auth.Identity{Name: "later"}, false)
}

func TestWrongPasswordsCountAgainstTheirNameAndHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keyring, err := auth.NewKeyring(rackvane.TLS{}, []rackvane.User{{Name: "a", Password: "right"}, {Name: "b", Password: "right"}})
		if err != nil {
			t.Fatal(err)
		}
		logins := NewLogins()
		expect := func(times int, host, name, password string, want error) {
			t.Helper()
			for i := range times {
				if _, err := logins.Try(fmt.Sprintf("%s:%d", host, i), name, keyring.ByPassword(name, password)); !errors.Is(err, want) {
					t.Fatalf("try %d of %s gives %v, want %v", i, name, err, want)
				}
			}
		}

		expect(2*FailureBurst, "192.0.2.1", "a", "right", nil)
		expect(FailureBurst, "192.0.2.1", "a", "wrong", auth.ErrWrongPassword)
		expect(1000, "192.0.2.1", "a", "right", ErrTooManyFailures)
		expect(1, "192.0.2.1", "b", "right", nil)
		expect(1, "192.0.2.2", "a", "right", nil)

		time.Sleep(time.Second)
		expect(1, "192.0.2.1", "a", "right", nil)

		for i := range namesPerHost * FailureBurst {
			expect(1, "192.0.2.3", fmt.Sprint("name", i), "wrong", auth.ErrWrongPassword)
		}
		expect(1, "192.0.2.3", "b", "right", ErrTooManyFailures)
	})
}
