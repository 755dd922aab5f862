package northbound_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// refuses requires an error in JSON, whose message has some words.
func (s site) refuses(status int, code api.Code, words, route string, changes ...func(*http.Request)) http.Header {
	s.t.Helper()
	got, body, header := s.ask("/api/"+route, changes...)

	var failure api.Error
	err := json.Unmarshal([]byte(body), &failure)
	if err != nil || got != status || failure.Code != code || !strings.Contains(failure.Message, words) || header.Get("Content-Type") != "application/json" {
		s.t.Errorf("%.80s: got %d %.300s, want %d, %s and %q", route, got, body, status, code, words)
	}
	return header
}

func sending(method, body string) func(*http.Request) {
	return func(r *http.Request) {
		r.Method, r.Body, r.ContentLength = method, io.NopCloser(strings.NewReader(body)), int64(len(body))
	}
}

func TestAPIRefusesWhatItCannotUse(t *testing.T) {
	s := startSite(t, rackvane.Common{})
	for route, words := range map[string]string{
		"v1/topology?compute_only=true": `"compute_only" is no parameter of topology, which takes compute-only`,
		"v1/topology?watch=true":        "no parameter",
		"v1/cluster/show?node=gpu1":     "takes none",
		"v1/topology?compute-only=yes":  "`compute-only` is malformed; give true or false",
		"v1/place?gpus=1.5":             "whole number",
		"v1/place?gpus=":                "whole number",
		"v1/place?gpus=-1":              "ask for 1 to",
		"v1/place?gpus=1&gpus=2":        "`gpus` is repeated",
		"v1/place?gpus=1;cpus=2":        "malformed",
		"v1/place?gpus=%zz":             "malformed",
		"v1/impact":                     "`node` is missing",
		"v1/history?since=01/02/2026":   "2026-12-24",
		"v1/export/csv?wait=10":         "such as 30s",
	} {
		s.refuses(400, api.ErrInvalid, words, route)
	}

	for _, route := range []string{"v1/", "v1/pool", "v1/pool/allocate", "v2/topology"} {
		s.refuses(404, api.ErrNotFound, "check/health, check/cabling, ", route)
	}
	s.refuses(405, api.ErrInvalid, "read-only", "v1/topology", sending(http.MethodPost, "{}"))
	s.refuses(413, api.ErrLimit, "no body", "v1/topology", sending(http.MethodGet, "{}"))
	s.refuses(421, api.ErrDenied, "loopback", "v1/topology", func(r *http.Request) { r.Host = "rebound.example" })

	if body := s.expect(200, "/api/v1/topology?compute-only"); !strings.Contains(body, `"segments": []`) {
		t.Errorf("a boolean that is only named gives %s", body)
	}
}

func TestAPITakesAPlanOnlyAsABodyOfBoundedSize(t *testing.T) {
	const route, plan = "v1/check/cabling", "graph G { a:1 -- b:1 }"
	s := startSite(t, rackvane.Common{})
	s.expect(200, "/api/"+route, sending(http.MethodPost, plan))

	if header := s.refuses(405, api.ErrInvalid, "POST it", route); header.Get("Allow") != "POST" {
		t.Errorf("it allows %q", header.Get("Allow"))
	}
	s.refuses(400, api.ErrInvalid, "no parameter", route+"?plan=/etc/hostname", sending(http.MethodPost, plan))
	s.refuses(400, api.ErrInvalid, "lists no cable", route, sending(http.MethodPost, ""))
	s.refuses(400, api.ErrInvalid, "line 1", route, sending(http.MethodPost, "a,b\n"))

	s.refuses(413, api.ErrLimit, "32 MiB", route, sending(http.MethodPost, strings.Repeat(" ", answer.MaxBodyBytes+1)), func(r *http.Request) {
		r.ContentLength = -1
	})
}

func TestAPIHasThePagesUsers(t *testing.T) {
	s := startSite(t, rackvane.Common{
		HTTP:  rackvane.HTTP{Login: true, Plaintext: true},
		Users: []rackvane.User{{Name: "viewer", Password: "example"}},
	})
	for _, route := range []string{"v1/topology", "v1/openapi.json"} {
		if header := s.refuses(401, api.ErrDenied, "log in", route); header.Get("WWW-Authenticate") == "" {
			t.Errorf("%s asks for no login", route)
		}
		s.refuses(401, api.ErrDenied, "", route, basicLogin("viewer", "wrong"))
		s.expect(200, "/api/"+route, basicLogin("viewer", "example"))
	}
	s.refuses(401, api.ErrDenied, "log in", "v1/check/cabling", sending(http.MethodPost, "graph G { a:1 -- b:1 }"))
}

func TestAPIGivesNoPartOfAFabricForTheWhole(t *testing.T) {
	s := startSite(t, rackvane.Common{})
	s.store.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:1"))
	s.store.Update(func(txn *mib.Txn) {
		txn.Put(&yang.TopologySurvey{Complete: new(false), Reason: new("leaf2 is awaited")})
		txn.Put(&yang.TopologyTarget{Address: new("leaf2:9339"), State: yang.TargetStateConnecting})
		txn.Put(&yang.PoolLocal{Reason: new("no quorum")})
	})

	s.refuses(503, api.ErrNotReady, "no quorum", "v1/pool/list")
	if header := s.refuses(503, api.ErrNotReady, "leaf2 is awaited", "v1/export/csv"); header.Get("Retry-After") == "" {
		t.Error("it does not say when to try again")
	}

	status, _, header := s.ask("/api/v1/export/csv?partial")
	if status != 200 || header.Get("Rackvane-Silent-Targets") != "1" || !strings.HasPrefix(header.Get("Content-Type"), "text/csv") {
		t.Errorf("a partial export: %d, %v", status, header)
	}
}
