package doctor

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/collector/offline"
)

// checkEtcd logs in as a member would, reads the domain's keys and asks whether a write would be taken.
func (e *exam) checkEtcd(ctx context.Context, cfg collector.Config) {
	if !e.checkEndpoints(ctx, cfg.Etcd.Endpoints) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	found, err := offline.InspectEtcd(ctx, cfg)
	if err != nil {
		return // The check of the settings has said so.
	}

	if found.Failure != nil {
		e.fail("etcd", found.Failure, "see etcd's log")
	} else {
		e.pass("etcd", "it has a quorum, and takes this domain's writes")
	}
	if found.Loss != nil {
		detail, remedy := cutRemedy(found.Loss, "; ", "")
		e.add("etcd", Warning, detail, remedy)
	}
}

// checkEndpoints reports whether any takes a connection. A cluster outlives the loss of some.
func (e *exam) checkEndpoints(ctx context.Context, endpoints []string) bool {
	var failures []error
	for _, endpoint := range endpoints {
		endpoint = strings.TrimSpace(endpoint)
		if !strings.Contains(endpoint, "://") {
			endpoint = "//" + endpoint
		}
		u, err := url.Parse(endpoint)
		if err != nil || u.Hostname() == "" {
			continue // The check of the settings has said so.
		}

		conn, err := (&net.Dialer{Timeout: e.Timeout}).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "2379")))
		if err != nil {
			failures = append(failures, err)
			continue
		}
		_ = conn.Close()
		e.pass("etcd", "%s takes connections", u.Host)
	}

	verdict := Warning
	if len(failures) == len(endpoints) {
		verdict = Broken
	}
	for _, err := range failures {
		e.add("etcd", verdict, err.Error(), "start etcd there, or correct etcd.endpoints")
	}
	return verdict != Broken
}
