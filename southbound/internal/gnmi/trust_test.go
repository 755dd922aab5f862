package gnmi

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/gnmiswitch"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

const day = 24 * time.Hour

// wantRefusal requires that a target is refused, and never sees the password. It
// returns the reason, which must fit /topology/target.
func wantRefusal(t *testing.T, d *Driver, device *gnmiswitch.Switch, target rackvane.Target, want string) string {
	t.Helper()
	logins := device.Logins()
	_, err := once(t, openTarget(t, d, target))

	reason := fmt.Sprint(err)
	if !strings.Contains(reason, want) || len(strings.ReplaceAll(reason, d.env.Known.StateDir, "/var/lib/rackvane/collector")) > 255 {
		t.Errorf("got %q, want %q", reason, want)
	}
	if device.Logins() != logins {
		t.Error("the password was sent")
	}
	return reason
}

func wantRead(t *testing.T, d *Driver, target rackvane.Target) {
	t.Helper()
	d.patience.data = quickly
	opened := openTarget(t, d, target)
	if _, err := once(t, opened); err != nil {
		t.Errorf("with host-key %q: %v", target.HostKey, err)
	}
	_ = opened.Close()
}

func withKey(device *gnmiswitch.Switch, hostKey string) rackvane.Target {
	return rackvane.Target{Address: device.Address, Username: gnmiswitch.Username, Password: gnmiswitch.Password, HostKey: hostKey}
}

func TestNoFailureOfTLSLeadsToPlaintext(t *testing.T) {
	t.Parallel()
	d, system := newTestDriver(t, rackvane.TLS{}, time.Hour), gnmiswitch.Standard()
	secure := gnmiswitch.Start(t, system, "leaf1", 1)
	system.Plaintext = true
	plain := gnmiswitch.Start(t, system, "leaf2", 2)

	for _, hostKey := range []string{"", "accept-new"} {
		wantRefusal(t, d, plain, withKey(plain, hostKey), "set plaintext: true")
	}

	mistaken := plain.Target()
	mistaken.Address = secure.Address
	wantRefusal(t, d, secure, mistaken, "remove plaintext")

	if err := openTarget(t, d, plain.Target()).Edit(t.Context(), anEdit); !errors.Is(err, mib.ErrUnavailable) || plain.Logins() > 0 {
		t.Errorf("an edit without TLS: %v", err)
	}
}

func TestASelfSignedSwitchIsTrustedByItsKey(t *testing.T) {
	t.Parallel()
	d, device := newTestDriver(t, rackvane.TLS{}, time.Hour), gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)

	reason := wantRefusal(t, d, device, withKey(device, ""), "self-signed; set host-key")
	shown := regexp.MustCompile(`SHA256:\S+`).FindString(reason)
	ofCertificate := fmt.Sprintf("%X", sha256.Sum256(device.Certificate.Load().Certificate[0]))
	for _, hostKey := range []string{shown, ofCertificate, "accept-new"} {
		wantRead(t, d, withKey(device, hostKey))
	}

	device.Certificate.Store(gnmiswitch.SelfSigned(t, time.Now(), 365*day))
	wantRefusal(t, d, device, withKey(device, shown), "not the one in host-key")
	reason = wantRefusal(t, d, device, withKey(device, "accept-new"), "the host key has changed")

	_, file, _ := strings.Cut(reason, "delete ")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	wantRead(t, d, withKey(device, "accept-new"))
}

func TestACertificateIsNotAcceptedFromOneWhoLacksItsKey(t *testing.T) {
	t.Parallel()
	d, device := newTestDriver(t, rackvane.TLS{}, time.Hour), gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)
	wantRead(t, d, device.Target())

	copied := gnmiswitch.SelfSigned(t, time.Now(), day)
	copied.Certificate = device.Certificate.Load().Certificate
	device.Certificate.Store(copied)
	wantRefusal(t, d, device, device.Target(), "invalid signature")
}

func TestACertificateOfOneDay(t *testing.T) {
	t.Parallel()
	d, device := newTestDriver(t, rackvane.TLS{}, time.Hour), gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)
	device.Certificate.Store(gnmiswitch.SelfSigned(t, time.Now().Add(-3*day), day))

	wantRefusal(t, d, device, withKey(device, ""), "expires one day after it is made")
	wantRead(t, d, device.Target())

	device.Certificate.Store(gnmiswitch.SelfSigned(t, time.Now(), day))
	wantRefusal(t, d, device, device.Target(), "lasts one day, so install a lasting one there; the host key has changed")
}

func TestTheTargetsAuthorityVouchesForASwitchUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	own, issued := fixture.Certificates(t)("collector"), fixture.Certificates(t)("leaf1")
	device := gnmiswitch.Start(t, gnmiswitch.Standard(), "leaf1", 1)

	certificate, err := tls.LoadX509KeyPair(issued.Cert, issued.Key)
	if err != nil {
		t.Fatal(err)
	}
	device.Certificate.Store(&certificate)

	d := newTestDriver(t, own, time.Hour)
	wantRefusal(t, d, device, withKey(device, ""), "tls.target-ca")

	both := own
	both.TargetCA = issued.CA
	if err := d.env.Keyring.Reload(both, nil); err != nil {
		t.Fatal(err)
	}
	err = openTarget(t, d, withKey(device, "")).Follow(t.Context(), session.Query{}, func(s *mib.Snapshot) {
		if ends := mib.Get(s, &yang.TlsCertificate{Use: yang.CertificateUseIdentity}).GetEnds(); int64(ends) != certificate.Leaf.NotAfter.Unix() {
			t.Errorf("its certificate is said to end at %d", ends)
		}
		if err := d.env.Keyring.Reload(own, nil); err != nil {
			t.Error(err)
		}
	})
	if device.Logins() == 0 || !strings.Contains(fmt.Sprint(err), "unknown authority") {
		t.Errorf("after %d logins: %v", device.Logins(), err)
	}
}
