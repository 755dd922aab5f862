package httpapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
)

func FuzzQuery(f *testing.F) {
	f.Add("node=gpu[1-2]&since=7d&until=2026-12-24T15:04")
	f.Add("gpus=8&model=%ff&domain=")
	f.Add("node=leaf1&width=99999999999999999999&partial")
	f.Add("wait=2562047h")

	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:1", "gpu2:eth0 leaf1:2"))
	f.Fuzz(func(t *testing.T, query string) {
		synctest.Test(t, func(t *testing.T) {
			for _, kind := range answer.Kinds {
				request, response := httptest.NewRequest(http.MethodGet, pathOf(kind), nil), httptest.NewRecorder()
				request.URL.RawQuery = query
				New(store).ServeHTTP(response, request)

				if response.Code >= 500 || (response.Code != http.StatusOK && !json.Valid(response.Body.Bytes())) {
					t.Errorf("%s: %d %s", kind.Name, response.Code, response.Body)
				}
			}
		})
	})
}
