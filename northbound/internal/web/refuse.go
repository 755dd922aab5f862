package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/northbound/internal/httpapi"
)

// refuse answers in JSON under the API's root, and elsewhere in plain text.
func refuse(w http.ResponseWriter, r *http.Request, status int, code api.Code, message string) {
	if strings.HasPrefix(r.URL.Path, httpapi.Root) {
		httpapi.WriteError(w, status, &api.Error{Code: code, Message: message})
		return
	}
	http.Error(w, message, status)
}

func tooMany(w http.ResponseWriter, r *http.Request, message string) {
	w.Header().Set("Retry-After", "1")
	refuse(w, r, http.StatusTooManyRequests, api.ErrLimit, message)
}

func wrongMethod(w http.ResponseWriter, r *http.Request, allowed []string) {
	message := "this server is read-only; write through gNMI or NETCONF"
	if slices.Contains(allowed, http.MethodPost) {
		message = "this question takes a file; POST it as the body"
	}

	w.Header().Set("Allow", strings.Join(allowed, ", "))
	w.Header().Set("Connection", "close")
	refuse(w, r, http.StatusMethodNotAllowed, api.ErrInvalid, message)
}
