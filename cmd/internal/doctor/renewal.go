package doctor

import (
	"context"
	"crypto/x509"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
)

// renewalSlack is how long after it is due a renewal counts as failing.
const renewalSlack = time.Minute

func isOverdue(c *x509.Certificate, now time.Time) bool {
	return now.Sub(pki.RenewalTime(c)) > renewalSlack
}

// awaitsRenewal reports whether a certificate is a joined node's, which is not yet overdue.
func awaitsRenewal(c *x509.Certificate, now time.Time) bool {
	return pki.OfJoinedNode([]*x509.Certificate{c}) && !isOverdue(c, now)
}

// checkRenewal greets each collector at which a joined node renews, and asks it for nothing.
func (e *exam) checkRenewal(ctx context.Context, servers []string) {
	own, authorities := readCertificates(e.common.TLS.Cert), readCertificates(e.common.TLS.CA)
	if len(servers) == 0 || len(own) == 0 {
		return
	}

	if isOverdue(own[0], time.Now()) {
		e.add("renewal", Warning, e.common.TLS.Cert+" has been due since "+pki.RenewalTime(own[0]).UTC().Format(time.RFC3339),
			"see the agent's log; if the node has been removed, run 'rackvane join' again")
	}

	for _, server := range servers {
		ctx, cancel := context.WithTimeout(ctx, e.Timeout)
		if call, err := (joinwire.Dialer{Trusts: joinwire.Among(authorities)}).Dial(ctx, server); err != nil {
			e.add("renewal", Warning, server+": "+err.Error(), "list under renewal.servers the collector, or members of its cluster")
		} else {
			call.Close()
			e.pass("renewal", "the collector at %s answers", server)
		}
		cancel()
	}
}
