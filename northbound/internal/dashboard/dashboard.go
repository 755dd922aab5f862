// Package dashboard is the live page of a collector or a controller. Each view
// is a whole page made here; its script only asks again and applies what differs.
package dashboard

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
)

//go:embed static
var static embed.FS

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageSource)) })

// A Dashboard serves the page at / and its files under /static/.
type Dashboard struct {
	role, name string
	store      *mib.Store
	mux        *http.ServeMux

	mu      sync.Mutex // Held while rendering, so that viewers wait for one result.
	current *edition
}

type rendered struct {
	tag     string
	gzipped []byte
}

// New returns the page of a role's store. It does nothing while nobody looks.
func New(role, name string, store *mib.Store) *Dashboard {
	d := &Dashboard{role: role, name: name, store: store, mux: http.NewServeMux()}
	d.mux.HandleFunc("/{$}", d.servePage)
	d.mux.Handle("/static/{file}", http.FileServerFS(static))
	d.mux.HandleFunc("/static/drawing.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, drawing.Style)
	})
	return d
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) { d.mux.ServeHTTP(w, r) }

func (d *Dashboard) servePage(w http.ResponseWriter, r *http.Request) {
	q, err := parseQuery(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	page, err := d.page(q)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}

	w.Header().Set("ETag", page.tag)
	w.Header().Set("Vary", "Accept-Encoding")
	if r.Header.Get("If-None-Match") == page.tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	var body io.Reader = bytes.NewReader(page.gzipped)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
	} else {
		body, _ = gzip.NewReader(body) // It was packed by render.
	}
	_, _ = io.Copy(w, body) // Only the client can fail.
}

// page returns a view from the current edition, rendering it if nobody has yet.
func (d *Dashboard) page(q query) (rendered, error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	start := time.Now()
	if d.current == nil || d.current.hasRested(start) {
		d.current = newEdition(d.store, d.current)
	}
	e := d.current
	if page, ok := e.pages[q]; ok {
		return page, nil
	}

	e.makeRoom()
	page, err := render(d.newView(e, q))
	if err != nil {
		return rendered{}, err
	}

	e.pages[q] = page
	e.keptBytes += len(page.gzipped)
	e.cost += time.Since(start)
	return page, nil
}

func render(v *view) (rendered, error) {
	var packed bytes.Buffer
	digest := sha256.New()
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	if err := pageTemplate().Execute(io.MultiWriter(packer, digest), v); err != nil {
		return rendered{}, err
	}

	err := packer.Close()
	return rendered{tag: fmt.Sprintf(`W/"%x"`, digest.Sum(nil)[:12]), gzipped: packed.Bytes()}, err
}
