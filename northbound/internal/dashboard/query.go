package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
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
	fabricTab   = ""
	findingsTab = "findings"
	poolTab     = "pool"
	changesTab  = "changes"
)

// A query is the state of the page, all of which is in its address.
type query struct {
	tab     string
	node    string // The selected node, by ID or by name.
	open    string // Likewise, a node whose leaf group is opened.
	network string // The one that is drawn. Empty is the compute network.
	search  string
	filter  filter
	class   drawing.Class
	width   int // Of the map; the script adds it.
}

// A filter chooses what the findings' tab lists. What is empty lets all pass.
type filter struct {
	severity, kind, domain string
	cause                  string // The ID of a finding, whose effects are then listed.
	skip                   int
}

// texts returns the parameters that are free text, by name.
func (q *query) texts() map[string]*string {
	return map[string]*string{
		"tab": &q.tab, "node": &q.node, "open": &q.open, "q": &q.search, "network": &q.network,
		"severity": &q.filter.severity, "kind": &q.filter.kind, "domain": &q.filter.domain, "cause": &q.filter.cause,
	}
}

func parseQuery(values url.Values) (q query, err error) {
	for name, value := range q.texts() {
		*value = values.Get(name)
		if len(*value) > maxQueryBytes {
			return query{}, fmt.Errorf("a parameter may have %d bytes; shorten it", maxQueryBytes)
		}
	}
	q.search = strings.TrimSpace(q.search)

	if !slices.Contains([]string{fabricTab, findingsTab, poolTab, changesTab}, q.tab) {
		return query{}, errors.New("tab must be findings, pool or changes, or be left out")
	}
	if q.filter.skip, err = strconv.Atoi(cmp.Or(values.Get("skip"), "0")); err != nil || q.filter.skip < 0 {
		return query{}, errors.New("skip must be a number of findings")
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
	for name, value := range q.texts() {
		if *value != "" {
			values.Set(name, *value)
		}
	}

	if q.filter.skip > 0 {
		values.Set("skip", strconv.Itoa(q.filter.skip))
	}
	if q.class != drawing.Main {
		values.Set("color", q.class.String())
	}
	return "?" + values.Encode()
}
