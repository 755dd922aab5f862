package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPKIKeepsWhatExists(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "pki", "--dir", dir, "gpu01=192.0.2.11")
	authority, _ := os.ReadFile(filepath.Join(dir, "ca.pem"))
	refuse(t, []string{"pki", "--dir", dir, "gpu01"}, "--renew")
	refuse(t, []string{"pki", "--dir", dir, "--renew", "ca"}, "cannot name a certificate")
	refuse(t, []string{"pki", "--dir", dir, "../gpu02"}, "cannot name a certificate")
	succeed(t, "pki", "--dir", dir, "--renew", "gpu01", "gpu02")
	if now, _ := os.ReadFile(filepath.Join(dir, "ca.pem")); !bytes.Equal(now, authority) {
		t.Error("the authority was replaced")
	}
	if key, err := os.Stat(filepath.Join(dir, "gpu02.key")); err != nil || key.Mode().Perm() != 0o600 {
		t.Errorf("the key: %v, %v", key, err)
	}
}

// filesIn returns the content of each file in a folder.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		files[entry.Name()] = string(content)
	}
	return files
}

func TestPKIChangesNothingInAFolderThatLacksAFile(t *testing.T) {
	for _, c := range []struct {
		moved, args []string
		want        string
	}{
		{moved: []string{"ca.pem"}, args: []string{"gpu02"}, want: "put back both"},
		{moved: []string{"ca.key"}, args: []string{"gpu02"}, want: "put back both"},
		{moved: []string{"ca.pem"}, args: []string{"--renew", "gpu01"}, want: "put back both"},
		{moved: []string{"ca.pem", "ca.key"}, args: []string{"gpu02"}, want: "is gone from its folder"},
		{moved: []string{"ca.pem", "ca.key"}, args: []string{"--renew", "gpu01"}, want: "--renew makes none"},
		{moved: []string{"gpu01.pem"}, args: []string{"gpu02", "gpu01"}, want: "gpu01.key exists"},
		{moved: []string{"gpu01.pem"}, args: []string{"--renew", "gpu02", "gpu01"}, want: "hosts of gpu01 are not known"},
		{args: []string{"gpu02=192.0.2.12", "gpu02"}, want: "named twice"},
	} {
		dir := t.TempDir()
		succeed(t, "pki", "--dir", dir, "gpu01=192.0.2.11")
		for _, name := range c.moved {
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}

		before := filesIn(t, dir)
		refuse(t, append([]string{"pki", "--dir", dir}, c.args...), c.want)
		if diff := cmp.Diff(before, filesIn(t, dir)); diff != "" {
			t.Errorf("%v without %v:\n%s", c.args, c.moved, diff)
		}
	}
}

func TestPKIRenewal(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "pki", "gpu01=192.0.2.11,2001:db8::11,*.example.net")
	renew := func(arg, wantHosts string) {
		t.Helper()
		old := filesIn(t, "pki")
		succeed(t, "pki", "--renew", arg)
		pair, err := tls.LoadX509KeyPair("pki/gpu01.pem", "pki/gpu01.key")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(pair.Leaf.DNSNames, pair.Leaf.IPAddresses); got != wantHosts {
			t.Errorf("%s: the hosts are %s, want %s", arg, got, wantHosts)
		}
		for name, content := range filesIn(t, "pki") {
			if was, existed := old[name]; existed && (content != was) != (name == "gpu01.pem") {
				t.Errorf("%s: only the certificate must change; see %s", arg, name)
			}
		}
	}

	const hosts = "[gpu01 localhost *.example.net] [127.0.0.1 ::1 192.0.2.11 2001:db8::11]"
	renew("gpu01", hosts)
	if err := os.Remove("pki/gpu01.key"); err != nil {
		t.Fatal(err)
	}
	renew("gpu01", hosts)
	renew("gpu01=192.0.2.21", "[gpu01 localhost] [127.0.0.1 ::1 192.0.2.21]")
	renew("gpu01=", "[gpu01 localhost] [127.0.0.1 ::1]")

	refuse(t, []string{"pki", "--dir", "typo", "--renew", "gpu01"}, "no certificate authority")
	if _, err := os.Stat("typo"); err == nil {
		t.Error("a renewal made a folder")
	}
}

func TestPKIKeepsNodesAndUsersApart(t *testing.T) {
	t.Chdir(t.TempDir())
	refuse(t, []string{"pki", "--node"}, "needs the nodes")
	succeed(t, "pki", "admin")
	users := filesIn(t, "pki")

	succeed(t, "pki", "--node", "admin", "controller=192.0.2.11")
	succeed(t, "pki", "--node", "--renew", "admin")
	succeed(t, "pki", "--renew", "controller")
	users["nodes"] = ""
	if diff := cmp.Diff(users, filesIn(t, "pki")); diff != "" {
		t.Errorf("the users' files have changed:\n%s", diff)
	}
	if filesIn(t, "pki/nodes")["admin.key"] == users["admin.key"] {
		t.Error("a node has the admin's key")
	}

	for name, logsIn := range map[string]bool{"admin": true, "nodes/admin": false, "nodes/controller": false} {
		pair, err := tls.LoadX509KeyPair("pki/"+name+".pem", "pki/"+name+".key")
		if err != nil {
			t.Fatal(err)
		}
		if uses := pair.Leaf.ExtKeyUsage; len(uses) == 0 || slices.Contains(uses, x509.ExtKeyUsageClientAuth) != logsIn {
			t.Errorf("%s has the uses %v", name, uses)
		}
	}
}

// listed returns the hosts of each certificate that --list shows, under its kind and its name.
func listed(t *testing.T, flags ...string) (hosts map[string]string, ends map[string]time.Time) {
	t.Helper()
	hosts, ends = map[string]string{}, map[string]time.Time{}
	for _, e := range decode[listedCertificates](t, append([]string{"pki", "--list"}, flags...)...).Certificates {
		hosts[e.Kind+" "+e.Name], ends[e.Name] = strings.Join(e.Hosts, " "), e.Ends
	}
	return hosts, ends
}

func TestPKITakesHostListsAndFiles(t *testing.T) {
	want := map[string]string{"node gpu09": "gpu09.example.net 192.0.2.9", "node gpu10": "gpu10.example.net 192.0.2.10"}
	for _, args := range [][]string{
		{"gpu[09-10]=192.0.2.[9,10],gpu[09-10].example.net"},
		{"--from", tempFile(t, "nodes", "\ufeff# Rack 1\r\ngpu09 = 192.0.2.9, gpu09.example.net\r\rgpu10=192.0.2.10,gpu10.example.net # new")},
		{"--from", tempFile(t, "nodes.csv", "Hall 2\nRack;Name;IP Address;FQDN\nr1;gpu09;192.0.2.9/24;gpu09.example.net\n;;;\nr1;gpu10;192.0.2.10:9339;gpu10.example.net\n# end\n")},
	} {
		t.Chdir(t.TempDir())
		succeed(t, append([]string{"pki", "--node"}, args...)...)
		if got, _ := listed(t, "--node"); !maps.Equal(got, want) {
			t.Errorf("%v: got %v", args, got)
		}
	}

	t.Chdir(t.TempDir())
	refuse(t, []string{"pki", "gpu[1-3]=192.0.2.[1-2]"}, "2 hosts for the 3")
	refuse(t, []string{"pki", "gpu[1-3]", "gpu2"}, "named twice")
	refuse(t, []string{"pki", "--from", tempFile(t, "nodes.csv", "gpu1,192.0.2.1\n")}, "line 1", "name,address")
	refuse(t, []string{"pki", "--from", tempFile(t, "nodes.csv", "name,address\n,192.0.2.1\n")}, "line 2")
	refuse(t, []string{"pki", "--from", tempFile(t, "nodes.csv", "address,rack\n192.0.2.1,r1\n")}, "no column has the names")
	refuse(t, []string{"pki", "--from", tempFile(t, "nodes", "")}, "names nobody")
	refuse(t, []string{"pki", "--list"}, "no certificate authority")
	if _, err := os.Stat("pki"); err == nil {
		t.Error("a refused command made a folder")
	}
}

func TestPKIRenewsWhatEndsSoon(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "pki", "--node", "gpu[1-20]")
	_, ends := listed(t, "--node")
	days := map[string]bool{}
	for name, end := range ends {
		days[end.Format(time.DateOnly)] = true
		if left := time.Until(end).Hours() / 24; left > 825 || left < 742 {
			t.Errorf("%s lasts %.1f days", name, left)
		}
	}
	if len(days) != 20 {
		t.Errorf("20 certificates end on %d days", len(days))
	}

	succeed(t, "pki", "--days", "9", "gpu1=192.0.2.1")
	succeed(t, "pki", "--days", "9", "--node", "old=192.0.2.2")
	soon, _ := listed(t, "--ending", "30d")
	if want := map[string]string{"user gpu1": "192.0.2.1", "node old": "192.0.2.2"}; !maps.Equal(soon, want) {
		t.Errorf("ending soon: %v", soon)
	}

	hosts, _ := listed(t)
	nodes := filesIn(t, "pki/nodes")
	if renewed := decode[madeCertificates](t, "pki", "--renew", "--ending", "30d"); len(renewed.Certificates) != 2 {
		t.Errorf("renewed: %v", renewed)
	}
	if now, _ := listed(t); !maps.Equal(now, hosts) {
		t.Errorf("the kinds and hosts were %v, and are %v", hosts, now)
	}
	for name, content := range filesIn(t, "pki/nodes") {
		if (content != nodes[name]) != (name == "old.pem") {
			t.Errorf("only old.pem must change; see %s", name)
		}
	}
	if again := succeed(t, "pki", "--renew", "--ending", "30d"); again != "" {
		t.Errorf("renewed again: %s", again)
	}

	// A node's certificate that was moved among the users' never becomes one.
	succeed(t, "pki", "--days", "9", "--node", "moved")
	if err := os.Rename("pki/nodes/moved.pem", "pki/moved.pem"); err != nil {
		t.Fatal(err)
	}
	rewrite(t, "pki/nodes/gpu2.pem", "damaged")
	refuse(t, []string{"pki", "--renew", "--ending", "30d"}, "moved.pem is not renewed", "gpu2.pem is not renewed")
}

func TestPKITakesNoForgottenDashesForAName(t *testing.T) {
	dir := t.TempDir()
	refuse(t, []string{"pki", "--dir", dir, "list"}, "--list")
	refuse(t, []string{"pki", "--dir", dir, "renew", "gpu01"}, "--renew")
	if made := filesIn(t, dir); len(made) > 0 {
		t.Errorf("%d files were made", len(made))
	}
	succeed(t, "pki", "--dir", dir, "list=")
}

func TestPKITakesNoMistypedAddressForAHostName(t *testing.T) {
	dir := t.TempDir()
	refuse(t, []string{"pki", "--dir", dir, "--node", "gpu[01-16]=192.0.2.[01-16]"}, `"192.0.2.01" is no IP address`)
	refuse(t, []string{"pki", "--dir", dir, "gpu01=192.0.2.300"}, `"192.0.2.300" is no IP address`)
	succeed(t, "pki", "--dir", dir, "leaf1=leaf1.2,101")
}
