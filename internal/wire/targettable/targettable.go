// Package targettable reads targets as people list them: in host lists, and in a table
// that a spreadsheet or an inventory saves.
package targettable

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/text/sheet"
)

const (
	// EndMark is a last line that says that a table is whole.
	EndMark = "# end"

	maxTargets = 100_000
)

// A Table is the targets of a file, and what tells whether that is whole.
type Table struct {
	// Rows holds no target twice.
	Rows []Row
	// Marked is true if the last line is the EndMark, and Terminated if it has its line break.
	Marked, Terminated bool
	// Ignored are the headings that name nothing of a target.
	Ignored []string
}

// A Row is a target. A line with a host list gives several.
type Row struct {
	rackvane.Target
	Line int
}

// addressHeadings are in order of preference, for a table that has several.
var addressHeadings = []string{"address", "target", "ipaddress", "ip", "fqdn", "host", "hostname", "node", "name"}

// textFields has the other headings, but for port and plaintext.
var textFields = map[string]func(*rackvane.Target) *string{
	"protocol":     func(t *rackvane.Target) *string { return &t.Protocol },
	"username":     func(t *rackvane.Target) *string { return &t.Username },
	"password":     func(t *rackvane.Target) *string { return &t.Password },
	"passwordfile": func(t *rackvane.Target) *string { return &t.PasswordFile },
	"servername":   func(t *rackvane.Target) *string { return &t.ServerName },
	"hostkey":      func(t *rackvane.Target) *string { return &t.HostKey },
	"keyfile":      func(t *rackvane.Target) *string { return &t.KeyFile },
	"community":    func(t *rackvane.Target) *string { return &t.Community },
	"auth":         func(t *rackvane.Target) *string { return &t.Auth },
	"authpassword": func(t *rackvane.Target) *string { return &t.AuthPassword },
	"priv":         func(t *rackvane.Target) *string { return &t.Priv },
	"privpassword": func(t *rackvane.Target) *string { return &t.PrivPassword },
}

// Parse reads a table. Paths in it are relative to dir. An error names its line.
func Parse(content []byte, dir string) (*Table, error) {
	typed, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}

	table := &Table{Terminated: bytes.HasSuffix(typed, []byte("\n")) || bytes.HasSuffix(typed, []byte("\r"))}
	typed, table.Marked = cutEndMark(typed)

	rows, err := sheet.NewReader(bytes.NewReader(typed), isHeader)
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, errors.New("it has no header; start it with one such as address,protocol,community")
	}
	if err != nil {
		return nil, err
	}

	at, err := columnsOf(rows.Header)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", rows.HeaderLine, err)
	}
	table.Ignored = at.ignored

	earlier := map[string]Row{}
	for {
		line, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return table, nil
		}
		if err != nil {
			return nil, err
		}

		targets, err := at.targets(line, dir)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line.Line, err)
		}
		for _, target := range targets {
			switch first, again := earlier[target.Address]; {
			case again && first.Target != target:
				return nil, fmt.Errorf("line %d: %s is also on line %d, with another protocol or login; keep one", line.Line, target.Address, first.Line)
			case again:
			case len(earlier) == maxTargets:
				return nil, fmt.Errorf("line %d: it has more than %d targets, which is the limit", line.Line, maxTargets)
			default:
				row := Row{Target: target, Line: line.Line}
				table.Rows, earlier[target.Address] = append(table.Rows, row), row
			}
		}
	}
}

// cutEndMark allows for the empty cells and the quotes that a spreadsheet adds.
func cutEndMark(typed []byte) (_ []byte, found bool) {
	const padding = " \t,;|\"\r\n"

	trimmed := bytes.TrimRight(typed, padding)
	last := bytes.LastIndexAny(trimmed, "\r\n") + 1
	if !bytes.EqualFold(bytes.TrimLeft(trimmed[last:], padding), []byte(EndMark)) {
		return typed, false
	}
	return typed[:last], true
}

func keyOf(heading string) string { return strings.Join(sheet.Words(heading), "") }

func isHeader(headings []string) bool {
	return slices.ContainsFunc(headings, func(heading string) bool { return slices.Contains(addressHeadings, keyOf(heading)) })
}

// columns says where a table has what.
type columns struct {
	address int
	others  map[string]int
	ignored []string
	// ignoresFirst is true if the first column is among those.
	ignoresFirst bool
}

func columnsOf(header []string) (columns, error) {
	keys := make([]string, len(header))
	for i, heading := range header {
		keys[i] = keyOf(heading)
	}
	chosen := addressHeadings[slices.IndexFunc(addressHeadings, func(key string) bool { return slices.Contains(keys, key) })]

	at := columns{address: slices.Index(keys, chosen), others: map[string]int{}}
	for i, key := range keys {
		switch {
		case key == "":
		case key != chosen && key != "port" && key != "plaintext" && textFields[key] == nil:
			at.ignored, at.ignoresFirst = append(at.ignored, header[i]), at.ignoresFirst || i == 0
		case slices.Index(keys, key) != i:
			return columns{}, fmt.Errorf("two columns are headed %q; keep one", header[i])
		default:
			at.others[key] = i
		}
	}
	return at, nil
}

func (at columns) cell(line sheet.Row, key string) string {
	if i, has := at.others[key]; has {
		return line.Cell(i)
	}
	return ""
}

// isComment takes a # at the start of a line for one, unless it may start a secret or a row's number.
func (at columns) isComment(line sheet.Row) bool {
	rest, hasHash := strings.CutPrefix(line.Cell(0), "#")
	_, notNumber := strconv.Atoi(rest)
	return hasHash && (line.Cell(at.address) == "" || at.address == 0 || (at.ignoresFirst && notNumber != nil))
}

// targets returns those of one line.
func (at columns) targets(line sheet.Row, dir string) ([]rackvane.Target, error) {
	if at.isComment(line) {
		return nil, nil
	}

	login, err := at.login(line, dir)
	if err != nil {
		return nil, err
	}

	port := DefaultPort(login.Protocol)
	if given := at.cell(line, "port"); given != "" {
		number, err := strconv.ParseUint(strings.TrimSuffix(given, ".0"), 10, 16) // A column with gaps is often saved as decimals.
		if err != nil {
			return nil, fmt.Errorf("the port is %q; give a TCP or UDP port, or another heading to that column", given)
		}
		port = uint16(number)
	}

	hosts := strings.ReplaceAll(line.Cell(at.address), ", ", ",")
	switch {
	case hosts == "":
		return nil, errors.New("it has no address; give one, or delete the row")
	case len(strings.Fields(hosts)) > 1: // Likelier a label than a host list.
		return nil, notAnAddress(hosts)
	}
	addresses, err := Addresses(withoutPrefixLength(hosts), port)
	if err != nil {
		return nil, err
	}

	targets := make([]rackvane.Target, len(addresses))
	for i, address := range addresses {
		targets[i] = login
		targets[i].Address = address
	}
	return targets, nil
}

// login returns a line's target without its address.
func (at columns) login(line sheet.Row, dir string) (target rackvane.Target, _ error) {
	for key, field := range textFields {
		*field(&target) = at.cell(line, key)
	}

	target.Protocol = cmp.Or(strings.ToLower(target.Protocol), "gnmi")
	switch {
	case !slices.Contains([]string{"gnmi", "snmp", "netconf"}, target.Protocol):
		return target, fmt.Errorf("the protocol is %q; use gnmi, snmp or netconf", target.Protocol)
	case target.Protocol != "snmp" && target.Community+target.AuthPassword+target.PrivPassword != "":
		return target, errors.New("its login is for SNMP; give snmp in a column protocol")
	}

	switch given := at.cell(line, "plaintext"); strings.ToLower(given) {
	case "true", "yes", "1":
		target.Plaintext = true
	case "false", "no", "0", "":
	default:
		return target, fmt.Errorf("plaintext is %q; use true or false", given)
	}

	for _, path := range []*string{&target.PasswordFile, &target.KeyFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	return target, nil
}

// withoutPrefixLength takes 192.0.2.7/24, as inventories write an address, for that host.
// It leaves a network's own address as it is.
func withoutPrefixLength(cell string) string {
	prefix, err := netip.ParsePrefix(cell)
	if err != nil || (prefix == prefix.Masked() && !prefix.IsSingleIP()) {
		return cell
	}
	return prefix.Addr().String()
}
