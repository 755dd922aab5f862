package infiniband

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// The limits of a dump. A subnet has at most 49,151 addresses, and a line about 200 bytes.
const (
	maxBytes     = 256 << 20
	maxLineBytes = 64 << 10
	maxCables    = 250_000
)

var (
	errEmpty    = errors.New("it is empty")
	errTooLarge = fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
)

var (
	// What ibnetdiscover prints beside chips and cables, also with -g.
	remarks = []string{"vendid=", "sysimgguid=", "switchguid=", "caguid=", "rtguid=", "Chassis ", "Non-Chassis Nodes", "Hostname:"}
	// What a shell prints, with or without the next command.
	prompt = pattern.New(`^(\(\S+\) )?(\[[^\]]*\]|PS [^>]*|\S*( ?\[[^\]]*\]| [~/]\S*)?) ?[$#%>❯]( |$)|^(exit|logout)$|^Connection to \S+ closed|^Script done`)
	// What a terminal's log has beside the text.
	escapes = pattern.New(`\x1b(\[[0-9;?]*[A-Za-z]|\][^\a]*\a)`)
)

// A parser reads the output of ibnetdiscover in either form.
type parser struct {
	*sweep
	line int

	// In the full form, the device ID of the next chip, and the chip whose ports are being listed.
	deviceID string
	listing  *chip

	// begun is true from the first chip to the prompt after the last. Text outside is not ibnetdiscover's.
	begun bool
	// stray tells of the first line of such text.
	stray string
}

// parse reads a dump. It fails only if that has no cable or is over a limit; any other
// fault makes the sweep partial.
func parse(r io.Reader) (*sweep, error) {
	limited := &io.LimitedReader{R: r, N: maxBytes + 1}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, maxLineBytes), maxLineBytes)

	p := parser{sweep: newSweep()}
	for lines.Scan() {
		p.line++
		p.read(clean(lines.Text()))
		if len(p.cables) > maxCables || len(p.chips) > maxCables {
			return nil, fmt.Errorf("it has more than %d cables or nodes", maxCables)
		}
	}

	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than %d KiB", p.line+1, maxLineBytes>>10)
	case err != nil:
		return nil, err
	case limited.N == 0:
		return nil, errTooLarge
	}
	return p.finish()
}

func clean(line string) string {
	if strings.Contains(line, "\x1b") {
		line = escapes.ReplaceAllString(line, "")
	}

	// The spaces of a terminal, and of a page from which text was copied.
	return strings.TrimSpace(strings.ReplaceAll(strings.ReplaceAll(line, "\t", " "), "\u00a0", " "))
}

func (p *parser) read(line string) {
	c := &cursor{rest: line}
	switch {
	case line == "":
		return
	case begins(line, "]", "["):
		p.readPort(c)
	case begins(line, " ", "Switch", "Ca", "Rt"):
		p.readChip(c)
	case begins(line, " ", "SW", "CA", "RT"):
		p.readPortsLine(c)
	default:
		p.readOther(line)
		return
	}

	p.begun = true
	if c.failed {
		p.complaints.add(p.unreadable(line))
	}
}

// begins reports whether a line begins with one of some words, a number and a mark.
func begins(line, mark string, words ...string) bool {
	c := cursor{rest: line}
	if !slices.ContainsFunc(words, c.skip) {
		return false
	}

	c.number(10, 32)
	return !c.failed && strings.HasPrefix(c.rest, mark)
}

func (p *parser) unreadable(line string) string {
	const shown = 60
	return fmt.Sprintf("line %d is unreadable: %q", p.line, text.Truncate(line, shown))
}

func (p *parser) readOther(line string) {
	switch c := (&cursor{rest: line}); {
	case c.skip("devid="):
		p.deviceID = c.word()
	case c.skip("# Initiated from node"):
		p.origin = c.guid()
	case line[0] == '#' || slices.ContainsFunc(remarks, c.skip):
	case strings.HasPrefix(line, "DR path") && strings.Contains(line, " -> "): // The progress of -s.
	case isWarning(line):
		p.complaints.addWarning(line)
	case prompt.MatchString(line):
		p.begun = false
	case p.begun:
		p.complaints.add(p.unreadable(line))
	case p.stray == "":
		p.stray = p.unreadable(line)
	}
}

// sharpDevice is the device ID of an aggregation node, which a node-name map leaves as it is.
const sharpDevice = "0xcf09"

// readChip reads a line such as
//
//	Switch 65 "S-2c5eab0300b87b40" # "MF0;leaf1:MQM9701/U1" enhanced port 0 lid 73 lmc 0
func (p *parser) readChip(c *cursor) {
	c.rest = strings.TrimLeftFunc(c.rest, func(r rune) bool { return r != '"' })
	id, forwards := chipName(c)
	description := c.quoted(`"`)

	p.listing = nil
	if !c.failed {
		p.listing = p.chip(id, forwards, description)
		p.listing.sharp = p.listing.sharp || p.deviceID == sharpDevice
	}
	p.deviceID = ""
}

// chipName reads one such as "S-2c5eab0300b87b40", with its quotes.
func chipName(c *cursor) (id guid, forwards bool) {
	forwards = c.skip(`"S-`) || c.skip(`"R-`)
	if !forwards {
		c.expect(`"H-`)
	}

	id = c.guid()
	c.expect(`"`)
	return id, forwards
}

// chip returns the one that has a GUID. A node-name map shows only where an adapter is
// the far end, and that is listed first.
func (p *parser) chip(id guid, forwards bool, description string) *chip {
	if p.chips[id] == nil {
		description = strings.Join(strings.Fields(description), " ")
		p.chips[id] = &chip{guid: id, forwards: forwards, description: strings.Clone(description)}
	}

	found := p.chips[id]
	found.sharp = found.sharp || strings.Contains(description, "Aggregation Node")
	return found
}

// readPort reads a line such as
//
//	[1] "H-e09d7303007a4bd8"[1](e09d7303007a4bd9) # "gpu01 mlx5_5" lid 647 4xNDR
func (p *parser) readPort(c *cursor) {
	near := portOf(c)
	id, forwards := chipName(c)
	far := portOf(c)
	description := c.quoted(`"`)

	c.failed = c.failed || p.listing == nil
	if c.failed {
		return
	}

	var r rate
	for word := range strings.FieldsSeq(c.rest) {
		if width, speed, found := strings.Cut(word, "x"); found {
			r = rateOf(width, speed)
		}
	}

	near.chip, far.chip = p.listing, p.chip(id, forwards, description)
	near.port, far.port = cmp.Or(near.port, near.guid), cmp.Or(far.port, far.guid)
	p.list(near, far, r)
}

// portOf reads a port's number, the number on its director's front, and its GUID.
func portOf(c *cursor) (e end) {
	c.expect("[")
	e.number = c.portNumber()
	c.expect("]")

	if c.skip("[ext") {
		c.number(10, 16)
		c.expect("]")
	}
	if c.skip("(") {
		e.port = c.guid()
		c.expect(")")
	}
	return e
}

func rateOf(width, speed string) rate {
	lanes, err := strconv.ParseUint(width, 10, 8)
	if err != nil {
		return rate{}
	}
	return rate{lanes: uint32(lanes), laneSpeed: laneSpeeds[strings.ToUpper(speed)]}
}

// readPortsLine reads a line of ibnetdiscover --ports, which knows an adapter only by its port's GUID:
//
//	CA 2 1 0xf4521403001b7971 4x SDR - SW 109 35 0x0002c90200493108 ( 'gpu01 mlx4_0' - 'leaf1' )
func (p *parser) readPortsLine(c *cursor) {
	near, nearForwards := endOf(c)
	r := rateOf(strings.TrimSuffix(c.word(), "x"), c.word())
	if !c.skip("-") {
		c.quoted("'") // An empty port.
		return
	}

	far, farForwards := endOf(c)
	nearText, farText, found := strings.Cut(c.quoted("'"), "' - '")
	c.expect(")")
	c.failed = c.failed || !found
	if c.failed {
		return
	}

	near.chip, far.chip = p.chip(near.port, nearForwards, nearText), p.chip(far.port, farForwards, farText)
	p.list(near, far, r)
}

func endOf(c *cursor) (e end, forwards bool) {
	forwards = c.word() != "CA"
	c.number(10, 16) // Its LID.
	e.number, e.port = c.portNumber(), c.guid()
	return e, forwards
}

// list takes one end's word for a cable.
func (p *parser) list(near, far end, r rate) {
	known := p.at[near.socket()]
	if known != p.at[far.socket()] || near.socket() == far.socket() {
		p.complaints.add(fmt.Sprintf("line %d gives a port a second cable", p.line))
		return
	}
	if known == nil {
		p.add(&cable{ends: [2]end{near, far}, rate: r, line: p.line})
		return
	}

	known.answered = known.answered || known.ends[1].socket() == near.socket()
	if r.speed() > 0 && (known.speed() == 0 || r.speed() < known.speed()) {
		known.rate = r
	}
}

// finish checks that the dump is whole, and takes out the aggregation nodes.
func (p *parser) finish() (*sweep, error) {
	all := p.cables
	p.cables = nil

	for _, c := range all {
		if !c.answered {
			p.complaints.add(fmt.Sprintf("only one end lists the cable of line %d, as in a dump that is cut short", c.line))
		}

		if c.ends[0].sharp || c.ends[1].sharp {
			delete(p.at, c.ends[0].socket())
			delete(p.at, c.ends[1].socket())
		} else {
			p.cables = append(p.cables, c)
		}
	}

	switch cause := cmp.Or(p.complaints.first, p.stray); {
	case len(p.cables) > 0:
		return p.sweep, nil
	case cause != "":
		return nil, errors.New(cause)
	case len(p.chips) > 0:
		return nil, errors.New("it lists no cable")
	}
	return nil, errEmpty
}
