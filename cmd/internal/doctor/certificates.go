package doctor

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/internal/process/pki"
)

// expiryNotice is how long before its end a certificate earns a warning.
const expiryNotice = 30 * 24 * time.Hour

// checkCertificates leaves files that do not load to the check of the settings.
func (e *exam) checkCertificates(now time.Time) {
	files := e.common.TLS
	authorities := readCertificates(files.CA)
	if len(authorities) > 0 {
		// While an authority is being replaced, the file holds the old one too.
		latest := slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		e.checkDates(files.CA, latest, now, "make a new authority with 'rackvane pki --dir NEW', and new certificates for all")
	}

	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return
	}

	leaf := pair.Leaf
	logsIn, flags := allows(leaf, x509.ExtKeyUsageClientAuth), "--renew"
	if e.role == "agent" && !logsIn {
		flags = "--node --renew"
	}
	renew := fmt.Sprintf("make another with 'rackvane pki %s %s=HOST,...', and reload", flags, leaf.Subject.CommonName)
	if pki.OfJoinedNode([]*x509.Certificate{leaf}) {
		renew = "run 'rackvane join' again"
	}
	e.checkDates(files.Cert, leaf, now, renew)
	e.checkChain(readCertificates(files.Cert), authorities)

	serves := e.common.GNMI.Listen != ""
	if serves && !allows(leaf, x509.ExtKeyUsageServerAuth) {
		e.add("certificates", Broken, files.Cert+" is not for use by a server", renew)
	}

	if e.role != "agent" && !logsIn {
		e.add("certificates", Warning, files.Cert+" is not for use by a client, so servers will refuse it", "use one that 'rackvane pki' made without --node")
	}
	if name := leaf.Subject.CommonName; e.role == "agent" && logsIn && e.isUserName(name) {
		e.add("certificates", Warning, fmt.Sprintf("this node's key can log in wherever %q is a user", name),
			"give the node a certificate from 'rackvane pki --node', and that user another name")
	}
	if serves {
		e.checkNames(leaf, renew)
	}
}

// isUserName knows this role's users, and the one that a collector may add for its controller.
func (e *exam) isUserName(name string) bool {
	return name == "controller" || slices.ContainsFunc(e.common.Users, func(u rackvane.User) bool { return u.Name == name })
}

// readCertificates returns those in a PEM file that parse.
func readCertificates(path string) []*x509.Certificate {
	all, _ := pki.ReadCertificates(path)
	return all
}

func (e *exam) checkDates(file string, c *x509.Certificate, now time.Time, renew string) {
	end := c.NotAfter.UTC().Format(time.DateOnly)
	switch {
	case now.Before(c.NotBefore):
		e.add("certificates", Broken, file+" is not valid before "+c.NotBefore.UTC().Format(time.RFC3339), "set this machine's clock, or that of the one that made it")
	case now.After(c.NotAfter):
		e.add("certificates", Broken, file+" expired on "+end, renew)
	case c.NotAfter.Sub(now) < expiryNotice && !awaitsRenewal(c, now):
		e.add("certificates", Warning, file+" expires on "+end, renew)
	default:
		e.pass("certificates", "%s (%s) lasts until %s", file, c.Subject.CommonName, end)
	}
}

func (e *exam) checkChain(chain, authorities []*x509.Certificate) {
	files := e.common.TLS
	if files.CA == "" && e.role != "client" {
		e.add("certificates", Warning, "tls.ca is not set, so no client can log in by certificate", "set it to the ca.pem that 'rackvane pki' made")
	}
	if len(authorities) == 0 {
		return
	}

	// The certificate's own dates have been judged already.
	options := x509.VerifyOptions{
		Roots: pki.Pool(authorities), Intermediates: pki.Pool(chain[1:]),
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}, CurrentTime: time.Now(),
	}
	if options.CurrentTime.After(chain[0].NotAfter) || options.CurrentTime.Before(chain[0].NotBefore) {
		return
	}

	if _, err := chain[0].Verify(options); err != nil {
		e.add("certificates", Warning, fmt.Sprintf("%s does not vouch for %s, so peers with the same tls.ca will refuse it (%v)", files.CA, files.Cert, err),
			"take both from one 'rackvane pki' folder, or put the intermediate certificates after it in its file")
		return
	}
	e.pass("certificates", "%s vouches for %s", files.CA, files.Cert)
}

func allows(c *x509.Certificate, use x509.ExtKeyUsage) bool {
	return len(c.ExtKeyUsage) == 0 || slices.Contains(c.ExtKeyUsage, use) || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny)
}

// checkNames can only warn: DNS may know the machine by names that it does not.
func (e *exam) checkNames(leaf *x509.Certificate, renew string) {
	host, _, err := net.SplitHostPort(e.common.GNMI.Listen)
	if err != nil {
		return
	}

	ours := []string{host}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		ours = ownAddresses()
	}
	if name, err := os.Hostname(); err == nil && !listen.IsLoopback(host) {
		ours = append(ours, name)
	}

	for _, name := range ours {
		qualifies := func(full string) bool { return strings.HasPrefix(strings.ToLower(full), strings.ToLower(name)+".") }
		if leaf.VerifyHostname(name) == nil || slices.ContainsFunc(leaf.DNSNames, qualifies) {
			e.pass("certificates", "%s names this machine, as %s", e.common.TLS.Cert, name)
			return
		}
	}
	e.add("certificates", Warning, fmt.Sprintf("%s names none of %s", e.common.TLS.Cert, strings.Join(ours, ", ")),
		renew+"; or give its clients server-name")
}

func ownAddresses() (all []string) {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, ok := address.(*net.IPNet); ok && prefix.IP.IsGlobalUnicast() {
			all = append(all, prefix.IP.String())
		}
	}
	return all
}
