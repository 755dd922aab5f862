package web

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/northbound/internal/ration"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// A gate decides on a request from its headers.
type gate struct {
	Config
	requests, guesses *ration.Meter
	warning           rate.Sometimes
}

func newGate(cfg Config) *gate {
	return &gate{
		Config:   cfg,
		requests: ration.NewMeter(requestsPerSecond, 2*requestsPerSecond),
		guesses:  ration.NewGuessMeter(),
		warning:  rate.Sometimes{Interval: 10 * time.Second},
	}
}

// guard applies the rules that hold for every route.
func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case !g.requests.Allow(r.RemoteAddr):
			tooMany(w, fmt.Sprintf("a host may make %d requests a second; slow down", requestsPerSecond))
		case g.TLS == nil && !namesLoopback(r.Host):
			http.Error(w, "without a login, ask for localhost or a loopback address; or set http.login", http.StatusMisdirectedRequest)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			w.Header().Set("Connection", "close")
			http.Error(w, "this server is read-only; write through gNMI or NETCONF", http.StatusMethodNotAllowed)
		case r.ContentLength != 0:
			w.Header().Set("Connection", "close")
			http.Error(w, "a request has no body here; leave it out", http.StatusRequestEntityTooLarge)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// namesLoopback reports whether a Host header is one that no DNS server controls.
// Any other may be a foreign site whose name now resolves to loopback.
func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return address.IsLoopback() || strings.EqualFold(name, "localhost")
}

// withLogin lets in any user, by password if one is given and else by certificate.
func (g *gate) withLogin(next http.Handler) http.Handler {
	if g.TLS == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, known := g.Keyring.ByCertificate(r.TLS)
		if name, password, given := r.BasicAuth(); given {
			var heard bool
			if known, heard = g.guess(r, name, password); !heard {
				tooMany(w, "too many wrong passwords from this address; wait a few seconds")
				return
			}
		}
		if !known {
			w.Header().Set("WWW-Authenticate", `Basic realm="rackvane", charset="UTF-8"`)
			http.Error(w, "log in as one of the server's users, by password or by a certificate signed by its tls.ca", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g *gate) guess(r *http.Request, name, password string) (right, heard bool) {
	heard = g.guesses.Try(r.RemoteAddr, func() bool {
		_, right = g.Keyring.ByPassword(name, password)
		return right
	})
	if heard && !right {
		g.warning.Do(func() { g.Log.Warn("http: refused a login", "from", r.RemoteAddr) })
	}
	return right, heard
}
