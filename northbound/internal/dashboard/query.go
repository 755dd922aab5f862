package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/drawing"
)

const (
	maxQueryBytes = 256 // For each parameter.
	widthStep     = 40  // Windows of about one width share their drawings.
)

// The tabs, as the address names them.
const (
	fabricTab  = ""
	poolTab    = "pool"
	changesTab = "changes"
)

// A query is the state of the page, all of which is in its address.
type query struct {
	tab    string
	node   string // The ID of the selected node.
	open   string // The ID of a node whose leaf group is opened.
	search string
	class  drawing.Class
	width  int // Of the map; the script adds it.
}

func parseQuery(values url.Values) (q query, err error) {
	q = query{tab: values.Get("tab"), node: values.Get("node"), open: values.Get("open"), search: strings.TrimSpace(values.Get("q"))}
	if max(len(q.node), len(q.open), len(q.search)) > maxQueryBytes {
		return query{}, fmt.Errorf("a parameter may have %d bytes; shorten it", maxQueryBytes)
	}
	if q.tab != fabricTab && q.tab != poolTab && q.tab != changesTab {
		return query{}, errors.New("tab must be pool or changes, or be left out")
	}

	if q.class, err = drawing.ParseClass(values.Get("color")); err != nil {
		return query{}, fmt.Errorf("color: %w", err)
	}
	if q.width, err = strconv.Atoi(cmp.Or(values.Get("width"), strconv.Itoa(drawing.DefaultWidth))); err != nil {
		return query{}, errors.New("width must be a number of pixels")
	}

	q.width = min(max(q.width, drawing.MinWidth), drawing.MaxWidth) / widthStep * widthStep
	return q, nil
}

// address returns the query as a relative address.
func (q query) address() string {
	values := url.Values{}
	for name, value := range map[string]string{"tab": q.tab, "node": q.node, "open": q.open, "q": q.search} {
		if value != "" {
			values.Set(name, value)
		}
	}

	if q.class != drawing.Main {
		values.Set("color", q.class.String())
	}
	return "?" + values.Encode()
}
