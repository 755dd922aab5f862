package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/internal/text/sheet"
	"github.com/rackvane/rackvane/internal/wire/targettable"
)

// A certificateOrder is one certificate that pki is asked for.
type certificateOrder struct {
	name       string
	hosts      []string
	hostsGiven bool
	issuer     *pki.Authority
	note       string
}

// An orderBook gathers orders, and refuses a name that it has already.
type orderBook struct {
	orders []*certificateOrder
	named  map[string]bool
}

// hostItem is a part of a list, between the commas that no brackets hold.
var hostItem = pattern.New(`(?:[^,\[\s]|\[[^\]]*\]?)+`)

// addArgument takes NAMES[=HOSTS,...]. Each of HOSTS is one host for all the names, or
// a range with a host for each.
func (b *orderBook) addArgument(arg string) error {
	list, hostLists, hostsGiven := strings.Cut(arg, "=")
	names, err := hostlist.Expand(list)
	if err != nil {
		return err
	}

	hosts := make([][]string, len(names))
	for _, item := range hostItem.Regexp().FindAllString(hostLists, -1) {
		listed, err := hostlist.Expand(item)
		if err != nil {
			return err
		}
		if len(listed) != 1 && len(listed) != len(names) {
			return fmt.Errorf("%s has %d hosts for the %d of %s; give one for each, in their order", item, len(listed), len(names), list)
		}
		for i := range names {
			hosts[i] = append(hosts[i], listed[i%len(listed)])
		}
	}

	for i, name := range names {
		if isIP(name) != isIP(names[0]) {
			return fmt.Errorf("%s mixes names and addresses; write NAME=HOST, or in a file a header such as name,address", strings.TrimSpace(list))
		}
		if err := b.add(&certificateOrder{name: name, hosts: hosts[i], hostsGiven: hostsGiven}); err != nil {
			return err
		}
	}
	return nil
}

func isIP(host string) bool { return net.ParseIP(host) != nil }

func (b *orderBook) add(order *certificateOrder) error {
	if err := pki.Check(order.name, order.hosts); err != nil {
		return err
	}
	for _, host := range order.hosts {
		if err := targettable.CheckDotted(host); err != nil {
			return err
		}
	}
	if b.named[order.name] {
		return fmt.Errorf("%s is named twice; give all its hosts at once, as %[1]s=HOST,HOST", order.name)
	}

	if b.named == nil {
		b.named = map[string]bool{}
	}
	b.orders, b.named[order.name] = append(b.orders, order), true
	return nil
}

// addFile takes a table with a header, or else an argument on each line.
func (b *orderBook) addFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	typed, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return err
	}

	before := len(b.orders)
	rows, err := sheet.NewReader(bytes.NewReader(typed), func(headings []string) bool {
		return len(columnsHeaded(headings, slices.Concat(nameHeadings, hostHeadings))) > 0
	})
	switch {
	case errors.Is(err, sheet.ErrNoHeader):
		err = b.addLines(string(typed))
	case err == nil:
		err = b.addRows(rows)
	}

	if err == nil && len(b.orders) == before {
		err = errors.New("it names nobody")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (b *orderBook) addLines(typed string) error {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(typed), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := b.addArgument(line); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

// The first of nameHeadings that a table has gives the names, and all its other hostHeadings the hosts.
var (
	nameHeadings = []string{"name", "node", "hostname", "host"}
	hostHeadings = []string{"address", "addresses", "ipaddress", "ip", "fqdn", "hostname", "host", "hosts"}
)

func columnsHeaded(header, wanted []string) (columns []int) {
	for _, key := range wanted {
		for i, heading := range header {
			if strings.Join(sheet.Words(heading), "") == key {
				columns = append(columns, i)
			}
		}
	}
	return columns
}

func (b *orderBook) addRows(rows *sheet.Reader) error {
	named := columnsHeaded(rows.Header, nameHeadings)
	if len(named) == 0 {
		return fmt.Errorf("line %d: no column has the names; head one with name", rows.HeaderLine)
	}
	nameAt := named[0]
	hostsAt := slices.DeleteFunc(columnsHeaded(rows.Header, hostHeadings), func(at int) bool { return at == nameAt })

	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.HasPrefix(row.Cell(0), "# "), strings.HasPrefix(row.Cell(nameAt), "#"):
			continue
		case strings.Contains(row.Cell(nameAt), "=") || len(strings.Fields(row.Cell(nameAt))) != 1:
			return fmt.Errorf("line %d: %q is no name; give that of a host, or a host list", row.Line, row.Cell(nameAt))
		}

		var hosts []string
		for _, at := range hostsAt {
			if cell := row.Cell(at); cell != "" {
				hosts = append(hosts, targettable.Host(cell))
			}
		}

		arg := row.Cell(nameAt)
		if len(hosts) > 0 {
			arg += "=" + strings.Join(hosts, ",")
		}
		if err := b.addArgument(arg); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
}
