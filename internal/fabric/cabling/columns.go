package cabling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/text/sheet"
)

// The words of which the heading of a device's or a port's column is made. A heading
// with any other, such as "Port speed" or "Rack A", is of no interest.
var (
	deviceWords = strings.Fields("device dev node host hostname sysname system server switch leaf spine equipment")
	portWords   = strings.Fields("port portname interface iface intf int if ifname nic termination terminations")
	fillerWords = strings.Fields("name side end no number")

	// vagueWords gives what each may stand for, in a header that is incomplete without it.
	vagueWords = map[string]string{
		"id": "name", "adapter": "port", "hca": "port", "router": "switch", "tor": "switch",
		"start": "source", "origin": "source", "other": "far", "connected": "far", "uplink": "far",
	}

	// sideWords gives each the one that stands for its synonyms. A single letter or digit is a side too.
	sideWords = map[string]string{
		"source": "source", "src": "source", "from": "source", "local": "source", "near": "source", "left": "source",
		"destination": "far", "dest": "far", "dst": "far", "target": "far", "to": "far", "remote": "far", "far": "far",
		"peer": "far", "neighbor": "far", "neighbour": "far", "right": "far",
	}
)

type columnKind int

const (
	otherColumn columnKind = iota
	deviceColumn
	portColumn
	// A sideColumn names only an end, as "From" does, or NetBox's side_a_name. It has
	// whichever of the device and the port no other column has.
	sideColumn
)

// A column is a heading, understood.
type column struct {
	index   int
	heading string
	kind    columnKind
	side    string // Such as "a" or "far".
	device  string // Such as "switch" in "Switch port".
}

// wordsOf returns a heading's words, with those of DEVICEA apart.
func wordsOf(heading string) (words []string) {
	for _, word := range sheet.Words(heading) {
		stem, side := word[:len(word)-1], word[len(word)-1:]
		if strings.ContainsAny(side, "abz") && (slices.Contains(deviceWords, stem) || slices.Contains(portWords, stem)) {
			words = append(words, stem, side)
		} else {
			words = append(words, word)
		}
	}
	return words
}

func columnOf(index int, heading string, readAs map[string]string) column {
	c := column{index: index, heading: heading}
	isPort, isVague := false, false

	for _, word := range wordsOf(heading) {
		if meaning, found := readAs[word]; found {
			word, isVague = meaning, true
		}

		switch {
		case slices.Contains(portWords, word):
			isPort = true
		case slices.Contains(deviceWords, word):
			c.device = word
		case sideWords[word] != "":
			c.side += sideWords[word]
		case len(word) == 1:
			c.side += word
		case !slices.Contains(fillerWords, word):
			return column{index: index, heading: heading}
		}
	}

	switch {
	case isPort:
		c.kind = portColumn
	case c.device != "":
		c.kind = deviceColumn
	case c.side != "" && !isVague:
		c.kind = sideColumn
	}
	return c
}

// columnsOf sorts a header's columns by their kind.
func columnsOf(header []string) map[columnKind][]column {
	sorted := func(readAs map[string]string) map[columnKind][]column {
		byKind := map[columnKind][]column{}
		for i, heading := range header {
			c := columnOf(i, heading, readAs)
			byKind[c.kind] = append(byKind[c.kind], c)
		}
		return byKind
	}

	const needed = 4
	if byKind := sorted(nil); len(header)-len(byKind[otherColumn]) >= needed {
		return byKind
	}
	return sorted(vagueWords)
}

// isHeader is true of a header that is wrong too, so that the fault can be named. It
// is false of the line above one, whose merged cells name only the ends.
func isHeader(headings []string) bool {
	byKind := columnsOf(headings)
	devices, ports, sides := len(byKind[deviceColumn]), len(byKind[portColumn]), len(byKind[sideColumn])
	return ports > 0 && devices+ports+sides > 1 || devices > 1 && sides > 0
}

// endColumns are those of one end of the cables.
type endColumns struct{ device, port column }

// fits reports whether the port's heading says nothing that the device's does not.
func (e endColumns) fits() bool {
	return (e.port.side == "" || e.port.side == e.device.side) &&
		(e.port.device == "" || e.port.device == e.device.device || e.port.side != "")
}

// endsOf finds the two ends in a header.
func endsOf(header []string) ([2]endColumns, error) {
	byKind := columnsOf(header)
	devices, ports, sides := byKind[deviceColumn], byKind[portColumn], byKind[sideColumn]
	if len(devices) < 2 {
		devices = inOrder(devices, sides)
	} else if len(ports) < 2 {
		ports = inOrder(ports, sides)
	}

	if err := checkPair("device", devices); err != nil {
		return [2]endColumns{}, err
	}
	if err := checkPair("port", ports); err != nil {
		return [2]endColumns{}, err
	}

	straight := [2]endColumns{{device: devices[0], port: ports[0]}, {device: devices[1], port: ports[1]}}
	crossed := [2]endColumns{{device: devices[0], port: ports[1]}, {device: devices[1], port: ports[0]}}
	straightFits, crossedFits := straight[0].fits() && straight[1].fits(), crossed[0].fits() && crossed[1].fits()

	// Where the words do not tell, each port must stand with its device.
	grouped := max(devices[0].index, ports[0].index) < min(devices[1].index, ports[1].index)
	switch {
	case crossedFits && !straightFits:
		return crossed, nil
	case straightFits && !crossedFits, grouped:
		return straight, nil
	}
	return [2]endColumns{}, fmt.Errorf("it is not clear which of the ports %s is on which of the devices %s", listed(ports), listed(devices))
}

func inOrder(a, b []column) []column {
	return slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(x, y column) int { return x.index - y.index })
}

// checkPair refuses anything but one column for each end.
func checkPair(what string, columns []column) error {
	switch {
	case len(columns) == 0:
		return fmt.Errorf("no column has the %s of either end", what)
	case len(columns) == 1:
		return fmt.Errorf("only the column %s has a %s, and each end needs one", listed(columns), what)
	case len(columns) > 2:
		return fmt.Errorf("each of the columns %s could have the %s of an end", listed(columns), what)
	case columns[0].side != "" && columns[0].side == columns[1].side:
		return fmt.Errorf("the columns %s have the %s of the same end", listed(columns), what)
	}
	return nil
}

// listed names columns by their headings and numbers, since headings may be alike.
func listed(columns []column) string {
	const most = 8
	var parts []string
	for _, c := range columns[:min(len(columns), most)] {
		parts = append(parts, fmt.Sprintf("%.40q (%d)", c.heading, c.index+1))
	}
	return strings.Join(parts, ", ")
}
