package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/process/userfile"
)

const (
	collectorPort = "9340"
	// adminUser is the name of the client's certificate.
	adminUser = "admin"

	signerCert, signerKey = "signer.pem", "signer.key"
	tokenFile             = "token-digest.json"
)

// Init sets up a collector.
type Init struct {
	Dir string
	// Address is where nodes and clients reach the collector, as HOST or HOST:PORT.
	Address string
	// Authority is the folder of 'rackvane pki'. The default is pki in Dir.
	Authority string
	// Domain, if empty, stays as it is.
	Domain string
}

// Initialized is the outcome of Init.
type Initialized struct {
	Outcome
	// Client is the path of the client's settings, and AuthorityKey that of the root's key, while it is there.
	Client       string `json:"client"`
	AuthorityKey string `json:"authority-key,omitempty"`

	Server  string    `json:"server"`
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// Run makes what is missing, and starts the package's service.
func (i Init) Run(ctx context.Context) (*Initialized, error) {
	host, port, err := splitServer("--address", i.Address)
	if err != nil {
		return nil, err
	}
	f, err := openFolder(i.Dir, "collector")
	if err != nil {
		return nil, err
	}
	defer f.close()

	settings, err := i.collectorSettings(f, host, port)
	if err != nil {
		return nil, err
	}
	client, err := f.openDocument("client.yaml", "The settings of an admin's commands, such as 'rackvane topology --config client.yaml'.")
	if err != nil {
		return nil, err
	}

	a, err := openAuthority(f, cmp.Or(i.Authority, f.path("pki")))
	if err != nil {
		return nil, err
	}
	root, err := a.equipCollector(host)
	if err != nil {
		return nil, err
	}

	done := &Initialized{Client: client.path(), Server: net.JoinHostPort(host, port)}
	if exists(a.path("ca.key")) {
		done.AuthorityKey = a.path("ca.key")
	}
	isRevoked := func(id string) bool { return a.isRevoked(ctx, settings.text("gnmi.listen"), id) }
	if done.Token, done.Expires, err = firstToken(f, a.path(adminUser+".key"), root, isRevoked); err != nil {
		return nil, err
	}
	if err := saveClient(client, a, done.Server); err != nil {
		return nil, err
	}
	if err := settings.save(); err != nil {
		return nil, err
	}

	done.Settings, done.Changed = settings.path(), f.changed
	done.Service, err = f.service.start(ctx, settings.text("gnmi.listen"))
	return done, err
}

// splitServer reads a collector's address, whose port may be left out.
func splitServer(flag, address string) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(address); err != nil {
		host, port = strings.Trim(address, "[]"), collectorPort
	}

	isHost := pki.Check("collector", []string{host}) == nil && !strings.HasPrefix(host, "*") && !net.ParseIP(host).IsUnspecified()
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || !isHost {
		return "", "", fmt.Errorf("%s is %q; give the HOST:PORT at which nodes reach the collector, such as 192.0.2.1:%s", flag, address, collectorPort)
	}
	return host, strconv.FormatUint(number, 10), nil
}

func (i Init) collectorSettings(f *folder, host, port string) (*document, error) {
	d, err := f.openDocument("collector.yaml", "The collector's settings. 'rackvane doctor --config collector.yaml' checks them.")
	if err != nil {
		return nil, err
	}
	if i.Domain != "" || d.content == nil {
		d.set("domain", cmp.Or(i.Domain, "default"))
	}
	if err := d.nameFiles("collector"); err != nil {
		return nil, err
	}

	// Any host but loopback may be a name in DNS, or an address before NAT, and so is not bound.
	bound, boundPort, _ := net.SplitHostPort(d.text("gnmi.listen"))
	if boundPort != port || (listen.IsLoopback(bound) && bound != host) {
		if listen.IsLoopback(host) {
			bound = host
		} else if listen.IsLoopback(bound) {
			bound = ""
		}
		d.set("gnmi.listen", net.JoinHostPort(bound, port))
	}

	if d.find("join") == nil { // Later runs leave out what has been taken out.
		d.addAdmin(adminUser)
		d.set("join.cert", signerCert)
		d.set("join.key", signerKey)
		d.set("join.token-file", tokenFile)
	}
	return d, nil
}

func saveClient(d *document, a *authority, server string) error {
	d.set("server", server)
	if d.find("tls") == nil {
		for _, file := range identityFiles(adminUser) {
			d.set(file[0], strings.TrimPrefix(a.path(file[1]), d.folder.dir+string(filepath.Separator)))
		}
	}

	content, err := d.encode()
	if err != nil || bytes.Equal(content, d.content) {
		return err
	}
	d.folder.changed = true
	return userfile.Write(d.path(), content, public)
}
