package export

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/sheet"
)

// CSV returns a row for each cable. One that is not live is marked stale.
func CSV(f *fabric.Fabric, isLive func(*fabric.Link) bool) ([]byte, error) {
	// A plan may use a port twice only where it says so.
	type port struct {
		node *fabric.Node
		name string
	}
	uses := map[port]int{}
	for _, link := range f.Links {
		uses[port{node: link.A, name: link.GetAPort()}]++
		uses[port{node: link.B, name: link.GetBPort()}]++
	}

	var rows [][]string
	for _, link := range f.Links {
		a := []string{link.A.Label(), link.GetAPort(), link.A.GetId(), link.A.GetDomain()}
		b := []string{link.B.Label(), link.GetBPort(), link.B.GetId(), link.B.GetDomain()}
		shared := uses[port{node: link.A, name: link.GetAPort()}] > 1 || uses[port{node: link.B, name: link.GetBPort()}] > 1

		row := slices.Concat(a, b, []string{link.SeenBy.String()})
		for _, flag := range []bool{!isLive(link), link.Management, shared} {
			row = append(row, strconv.FormatBool(flag))
		}
		for i, cell := range row {
			row[i] = sheet.Escape(text.Clean(cell))
		}
		rows = append(rows, row)
	}

	slices.SortFunc(rows, func(x, y []string) int { return slices.CompareFunc(x, y, text.CompareNatural) })
	header := strings.Fields("a-node a-port a-id a-domain b-node b-port b-id b-domain seen-by stale management shared")
	var table bytes.Buffer
	err := csv.NewWriter(&table).WriteAll(append([][]string{header}, rows...))
	return table.Bytes(), err
}
