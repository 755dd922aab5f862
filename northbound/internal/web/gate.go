package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/northbound/internal/httpapi"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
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

var errNoPassword = errors.New("log in with the name and password of one of the users in the server's settings")

// A gate decides on a request from its headers.
type gate struct {
	Config
	requests *limiter.Rate
	logins   *limiter.Logins
	warning  rate.Sometimes
}

func newGate(cfg Config) *gate {
	return &gate{
		Config:   cfg,
		requests: limiter.NewRate(requestsPerSecond, 2*requestsPerSecond),
		logins:   limiter.NewLogins(),
		warning:  rate.Sometimes{Interval: 10 * time.Second},
	}
}

// guard applies the rules that hold for every route.
func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}

		who, methods := g.identify(r), methodsAt(r.URL.Path)
		switch {
		case !g.requests.Allow(r.RemoteAddr, who.user.Name):
			tooMany(w, r, fmt.Sprintf("a user at one host may make %d requests a second; slow down", requestsPerSecond))
		case g.TLS == nil && !namesLoopback(r.Host):
			refuse(w, r, http.StatusMisdirectedRequest, api.ErrDenied,
				"without TLS, ask for localhost or a loopback address; or set http.login without http.plaintext")
		case !slices.Contains(methods, r.Method):
			wrongMethod(w, r, methods)
		case r.Method != http.MethodPost && r.ContentLength != 0:
			w.Header().Set("Connection", "close")
			refuse(w, r, http.StatusRequestEntityTooLarge, api.ErrLimit, "a request has no body here; leave it out")
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitorKey{}, who)))
		}
	})
}

func methodsAt(path string) []string {
	if httpapi.IsPosted(path) {
		return []string{http.MethodPost}
	}
	return []string{http.MethodGet, http.MethodHead}
}

// namesLoopback reports whether a Host header is one that no DNS server controls.
// Any other may be a foreign site whose name now resolves to loopback.
func namesLoopback(host string) bool {
	return listen.IsLoopback((&url.URL{Host: host}).Hostname())
}

// A visitor is the sender of a request: a user, or one who is refused. Where no
// login is asked for, it is the user with no name.
type visitor struct {
	user    auth.Identity
	refusal error
}

type (
	visitorKey struct{}
	socketKey  struct{}
)

func visitorOf(r *http.Request) visitor {
	who, _ := r.Context().Value(visitorKey{}).(visitor)
	return who
}

func withSocket(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, socketKey{}, conn)
}

// identify goes by the password if one is given, and else by the certificate.
func (g *gate) identify(r *http.Request) (who visitor) {
	name, password, given := r.BasicAuth()
	switch {
	case !g.Login:
	case given:
		who.user, who.refusal = g.logins.Try(r.RemoteAddr, name, g.Keyring.ByPassword(name, password))
		if who.refusal != nil {
			g.warning.Do(func() { g.Log.Warn("http: refused a login", "from", r.RemoteAddr) })
		}
	case r.TLS == nil:
		who.refusal = errNoPassword
	default:
		who.user, who.refusal = g.Keyring.ByCertificate(r.TLS).Identity()
	}
	return who
}

// usersOnly guards the routes that show data.
func usersOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, socket := visitorOf(r), r.Context().Value(socketKey{}).(*limiter.Conn)
		switch {
		case errors.Is(who.refusal, limiter.ErrTooManyFailures):
			tooMany(w, r, who.refusal.Error())
		case who.refusal != nil:
			w.Header().Set("WWW-Authenticate", `Basic realm="rackvane", charset="UTF-8"`)
			refuse(w, r, http.StatusUnauthorized, api.ErrDenied, who.refusal.Error())
		case !socket.Claim(who.user):
			w.Header().Set("Connection", "close")
			tooMany(w, r, "this user has too many connections; close one")
		default:
			next.ServeHTTP(w, r)
		}
	})
}
