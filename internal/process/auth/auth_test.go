package auth_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func TestPasswords(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("\ufefffrom a file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	keyring, err := auth.NewKeyring(rackvane.TLS{}, []rackvane.User{
		{Name: "nms", Password: "example"}, {Name: "ops", Role: "Admin", PasswordFile: file}, {Name: "collector", Role: "admin"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, password string
		in, admin      bool
	}{
		{name: "nms", password: "example", in: true, admin: false},
		{name: "ops", password: "from a file", in: true, admin: true},
		{name: "nms", password: "Example", in: false, admin: false},
		{name: "collector", password: "", in: false, admin: false},
		{name: "", password: "", in: false, admin: false},
	} {
		if user, err := keyring.ByPassword(c.name, c.password).Identity(); (err == nil) != c.in || user.Admin != c.admin {
			t.Errorf("%q with %q: got %v, %v", c.name, c.password, user, err)
		}
	}
}

func TestBadSettingsKeepTheOldUsers(t *testing.T) {
	issue := fixture.Certificates(t)
	good, other := issue("good"), issue("other")
	keyring, err := auth.NewKeyring(good, []rackvane.User{{Name: "nms", Password: "example"}})
	if err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]struct {
		files rackvane.TLS
		users []rackvane.User
	}{
		"set both":           {files: rackvane.TLS{Cert: good.Cert}},
		"rackvane pki":       {files: rackvane.TLS{Cert: "absent.pem", Key: good.Key}},
		"does not match":     {files: rackvane.TLS{Cert: good.Cert, Key: other.Key}},
		"no PEM certificate": {files: rackvane.TLS{Cert: good.Cert, Key: good.Key, CA: good.Key}},
		"a name of its own":  {good, []rackvane.User{{Name: "a"}, {Name: "a"}}},
		"scheduler or admin": {good, []rackvane.User{{Name: "a", Role: "root"}}},
		"keep one":           {good, []rackvane.User{{Name: "a", Password: "x", PasswordFile: "y"}}},
	} {
		if err := keyring.Reload(c.files, c.users); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := keyring.ByPassword("nms", "example").Identity(); err != nil {
			t.Fatalf("%s: the users were lost", want)
		}
	}
}
