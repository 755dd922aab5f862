package export

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
)

// CSV returns a row for each cable.
func CSV(f *fabric.Fabric) ([]byte, error) {
	var rows [][]string
	for _, link := range f.Links {
		a := []string{link.A.Label(), link.GetAPort(), link.A.GetId(), link.A.GetDomain()}
		b := []string{link.B.Label(), link.GetBPort(), link.B.GetId(), link.B.GetDomain()}
		row := slices.Concat(a, b, []string{link.SeenBy.String(), strconv.FormatBool(link.GetStale()), strconv.FormatBool(link.Management)})
		for i, cell := range row {
			row[i] = asText(cell)
		}
		rows = append(rows, row)
	}

	slices.SortFunc(rows, func(x, y []string) int { return slices.CompareFunc(x, y, text.CompareNatural) })
	header := strings.Fields("a-node a-port a-id a-domain b-node b-port b-id b-domain seen-by stale management")
	var table bytes.Buffer
	err := csv.NewWriter(&table).WriteAll(append([][]string{header}, rows...))
	return table.Bytes(), err
}

// asText keeps a spreadsheet from running a cell as a formula, also where its
// locale splits cells at semicolons.
func asText(cell string) string {
	parts := strings.Split(text.Clean(cell), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); start != "" && strings.ContainsAny(start[:1], "=+-@") {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
