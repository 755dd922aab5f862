package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
)

func status(h http.Handler, from string) int {
	request, response := httptest.NewRequest(http.MethodGet, "http://localhost/", nil), httptest.NewRecorder()
	request.RemoteAddr = from
	h.ServeHTTP(response, request)
	return response.Code
}

func TestEachHostHasItsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guarded := newGate(Config{}).guard(http.HandlerFunc(serveOK))
		for i := range 2 * requestsPerSecond {
			if got := status(guarded, "127.0.0.1:1"); got != http.StatusOK {
				t.Fatalf("request %d: %d", i, got)
			}
		}
		if same, other := status(guarded, "127.0.0.1:2"), status(guarded, "127.0.0.2:1"); same != http.StatusTooManyRequests || other != http.StatusOK {
			t.Errorf("past the burst: %d, and %d for another host", same, other)
		}
		time.Sleep(time.Second)
		if got := status(guarded, "127.0.0.1:1"); got != http.StatusOK {
			t.Errorf("a second later: %d", got)
		}
	})
}

func TestRequestsAtOnceAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		limited := atMost(1, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-finish }))
		go status(limited, "")
		synctest.Wait()
		during := status(limited, "")
		close(finish)
		synctest.Wait()
		if after := status(limited, ""); during != http.StatusTooManyRequests || after != http.StatusOK {
			t.Errorf("got %d and then %d", during, after)
		}
	})
}

func TestAReadersRequestsTakeNothingFromAnotherUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keyring, err := auth.NewKeyring(rackvane.TLS{}, []rackvane.User{{Name: "greedy", Password: "pw"}, {Name: "other", Password: "pw"}})
		if err != nil {
			t.Fatal(err)
		}
		finish := make(chan struct{})
		defer close(finish)
		guarded := newGate(Config{Keyring: keyring, Login: true}).guard(atMost(1, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if visitorOf(r).user.Name == "greedy" {
				<-finish
			}
		})))
		as := func(name string) int {
			return status(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r.SetBasicAuth(name, "pw")
				guarded.ServeHTTP(w, r)
			}), "127.0.0.1:1")
		}

		go as("greedy")
		synctest.Wait()
		for range 2 * requestsPerSecond {
			if got := as("greedy"); got != http.StatusTooManyRequests {
				t.Fatalf("a second request at once: %d", got)
			}
		}
		if got := as("other"); got != http.StatusOK {
			t.Errorf("another user of the same host: %d", got)
		}
	})
}

func FuzzRequests(f *testing.F) {
	f.Add("localhost:80", "port=9100&kind=switch&heard=1")
	f.Add("[::1%25x].example", "collect[]=/topology/link&collect[]=//&port=+1")
	f.Fuzz(func(t *testing.T, host, rawQuery string) {
		if namesLoopback(host) && !strings.HasPrefix(strings.TrimPrefix(host, "["), "127.") && !strings.Contains(host, ":") && len(host) > len("[localhost]") {
			t.Errorf("%q passes for loopback", host)
		}
		values, _ := url.ParseQuery(rawQuery)
		if q, err := parseDiscoveryQuery(values); err == nil && strings.Trim(q.port, "0123456789") != "" {
			t.Errorf("the port is %q", q.port)
		}
		tables, _ := chosenTables(values["collect[]"])
		for _, table := range tables {
			if table.Config {
				t.Errorf("%s is exported", table.Path())
			}
		}
	})
}

func TestAnswersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		limited := inTurns(1, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-finish }))
		go status(limited, "")
		synctest.Wait()

		start := time.Now()
		if got := status(limited, ""); got != http.StatusTooManyRequests || time.Since(start) != answerTimeout {
			t.Errorf("with no turn: %d after %s", got, time.Since(start))
		}

		time.AfterFunc(time.Second, func() { close(finish) })
		if got := status(limited, ""); got != http.StatusOK {
			t.Errorf("with a turn a second later: %d", got)
		}
	})
}
