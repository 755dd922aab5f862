package cabling

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text/pattern"
	"github.com/rackvane/rackvane/internal/text/sheet"
)

const exampleHeader = "Device A, Port A, Device B, Port B"

// A table is a plan with a row for each cable.
type table struct {
	*sheet.Reader
	ends    [2]endColumns
	columns map[string]int // By the words of their headings.
	// isNetBoxExport is true for what NetBox's list of cables gives, as against what it imports.
	isNetBoxExport bool
}

func readCSV(typed string) ([]Cable, error) {
	rows, err := sheet.NewReader(strings.NewReader(typed), isHeader)
	if err != nil {
		return nil, err
	}

	t := &table{Reader: rows, columns: map[string]int{}}
	for i, heading := range rows.Header {
		t.columns[strings.Join(sheet.Words(heading), " ")] = i
	}
	_, t.isNetBoxExport = t.columns["termination a"]

	if t.ends, err = endsOf(rows.Header); err != nil {
		remedy := "head four columns " + exampleHeader
		if t.isNetBoxExport {
			remedy = "in NetBox, export All Data, or add Device A and Device B to the view"
		}
		return nil, fmt.Errorf("line %d: %w; %s", rows.HeaderLine, err, remedy)
	}
	return t.cables()
}

// cell returns a row's text under a heading, or "" if there is no such column.
func (t *table) cell(row sheet.Row, heading string) string {
	if i, found := t.columns[heading]; found {
		return sheet.Unescape(row.Cell(i))
	}
	return ""
}

func (t *table) cables() (cables []Cable, _ error) {
	var ids [][2]string

	for {
		row, err := t.Read()
		switch {
		case errors.Is(err, io.EOF):
			tellNamesakesApart(cables, ids)
			return cables, nil
		case err != nil:
			return nil, err
		case t.isNoCable(row):
			continue
		case len(cables) == maxCables:
			return nil, errTooManyCables
		}

		id := [2]string{t.id(row, t.ends[0]), t.id(row, t.ends[1])}
		a, errA := t.end(row, t.ends[0], id[0])
		b, errB := t.end(row, t.ends[1], id[1])
		if err := cmp.Or(errA, errB); err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}

		cables = append(cables, Cable{A: a, B: b, line: row.Line, shared: strings.EqualFold(t.cell(row, "shared"), "true")})
		ids = append(ids, id)
	}
}

// id returns an end's chassis ID, which our own export has in a-id beside a-node.
func (t *table) id(row sheet.Row, at endColumns) string {
	if at.device.device != "node" || at.device.side == "" {
		return ""
	}
	return t.cell(row, at.device.side+" id")
}

// isNoCable is true of a comment, of a row with nothing at one end, such as a spare port or
// a subheading, and of those of NetBox's cables that no LLDP should cross.
func (t *table) isNoCable(row sheet.Row) bool {
	for _, end := range t.ends {
		if strings.HasPrefix(row.Cell(end.device.index), "#") {
			return true
		}

		// In NetBox a circuit and a power feed are on no device.
		if row.Cell(end.device.index) == "" && (row.Cell(end.port.index) == "" || t.isNetBoxExport) {
			return true
		}
	}

	for _, heading := range []string{"side a type", "side b type"} {
		kind := strings.ToLower(t.cell(row, heading))
		if strings.HasPrefix(kind, "circuits.") || strings.HasPrefix(kind, "dcim.") && kind != "dcim.interface" {
			return true
		}
	}
	return strings.EqualFold(t.cell(row, "type"), "power") || strings.EqualFold(t.cell(row, "status"), "decommissioning")
}

var (
	// date is what a spreadsheet makes of a port such as 1/1 or 1/0/12.
	date = pattern.New(`(?i)^(\d\d?[-. ]+` + month + `([-. ]+\d+)?|` + month + `[-. ]\d+|\d\d?[/.]\d\d?[/.](19|20)\d\d|(19|20)\d\d-\d\d-\d\d)( [\d:]+)?$`)
	// label is what NetBox adds to a name: a device's asset tag, or a port's label.
	label = pattern.New(` \(.*\)$`)
)

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`

// end reads one end. One with an ID is from our own export, which may know no port.
func (t *table) end(row sheet.Row, at endColumns, id string) (End, error) {
	e := End{Node: sheet.Unescape(row.Cell(at.device.index)), Port: sheet.Unescape(row.Cell(at.port.index))}
	if t.isNetBoxExport {
		e = End{Node: label.ReplaceAllString(e.Node, ""), Port: label.ReplaceAllString(e.Port, "")}
	}

	switch {
	case e.Node == "":
		return End{}, fmt.Errorf("%.40q is empty; fill it in on every row, and merge no cells", at.device.heading)
	case e.Port == "" && id == "":
		return End{}, fmt.Errorf("%.40q is empty; give the port of %.80s", at.port.heading, e.Node)
	case date.MatchString(e.Port):
		return End{}, fmt.Errorf("the port %.40q has been turned into a date; format %.40q as text, and type it again", e.Port, at.port.heading)
	case t.isNetBoxExport && strings.Contains(e.String(), ","):
		return End{}, fmt.Errorf("%.80q is several ports, and NetBox does not say which leads where; give each a row", e.String())
	}
	return e, nil
}

// tellNamesakesApart has nodes go by their IDs where one name stands for several.
func tellNamesakesApart(cables []Cable, ids [][2]string) {
	idsOf := map[string][]string{}
	each := func(do func(e *End, name, id string)) {
		for i := range cables {
			for side, e := range []*End{&cables[i].A, &cables[i].B} {
				if id := ids[i][side]; id != "" {
					do(e, names.Fold(e.Node), id)
				}
			}
		}
	}

	each(func(_ *End, name, id string) {
		if len(idsOf[name]) < 2 && !slices.Contains(idsOf[name], id) {
			idsOf[name] = append(idsOf[name], id)
		}
	})
	each(func(e *End, name, id string) {
		if len(idsOf[name]) > 1 {
			e.Node = id
		}
	})
}
