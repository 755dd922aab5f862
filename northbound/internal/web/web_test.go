package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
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
