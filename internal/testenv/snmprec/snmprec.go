// Package snmprec simulates SNMP devices for tests, from recordings in snmpsim's
// format: a line of OID|TAG|VALUE for each value.
package snmprec

import (
	"encoding/hex"
	"fmt"
	"iter"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

// Community is the one that a simulated device answers.
const Community = "lab"

// A Recording is a device's values, in SNMP's order.
type Recording []snmpwire.Varbind

// names shortens the object identifiers in a recording written by hand.
var names = map[string]string{
	"loc":      "1.0.8802.1.1.2.1.3",
	"locPort":  "1.0.8802.1.1.2.1.3.7.1",
	"rem":      "1.0.8802.1.1.2.1.4.1.1",
	"remAddr":  "1.0.8802.1.1.2.1.4.2.1",
	"remOrg":   "1.0.8802.1.1.2.1.4.4.1.4",
	"v2":       "1.3.111.2.802.1.1.13.1",
	"timetra":  "1.3.6.1.4.1.6527.3.1.2.59",
	"system":   "1.3.6.1.2.1.1",
	"if":       "1.3.6.1.2.1.2.2.1",
	"ifX":      "1.3.6.1.2.1.31.1.1.1",
	"dot3":     "1.3.6.1.2.1.10.7",
	"ifDescr":  "1.3.6.1.2.1.2.2.1.2",
	"ifType":   "1.3.6.1.2.1.2.2.1.3",
	"ifMAC":    "1.3.6.1.2.1.2.2.1.6",
	"ifStatus": "1.3.6.1.2.1.2.2.1.8",
	"bridge":   "1.3.6.1.2.1.17.1.4.1.2",
	"ifName":   "1.3.6.1.2.1.31.1.1.1.1",
	"ifStack":  "1.3.6.1.2.1.31.1.2.1.3",
	"cdp":      "1.3.6.1.4.1.9.9.23.1",
	"cdpCache": "1.3.6.1.4.1.9.9.23.1.2.1.1",
	"ifAlias":  "1.3.6.1.2.1.31.1.1.1.18",
}

// Parse reads a recording. It knows numbers, text (tag 4) and hexadecimal (4x),
// passes over other lines, and takes a few names for the start of an OID.
func Parse(text string) Recording {
	var r Recording
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.Trim(line, "\t\r\n"), "|", 3)
		if first, rest, _ := strings.Cut(fields[0], "."); names[first] != "" {
			fields[0] = names[first] + "." + rest
		}

		name, err := snmpwire.ParseOID(fields[0])
		if err != nil || len(fields) < 3 {
			continue
		}
		if value, ok := parseValue(fields[1], fields[2]); ok {
			r = append(r, snmpwire.Varbind{Name: name, Value: value})
		}
	}

	slices.SortStableFunc(r, func(a, b snmpwire.Varbind) int { return slices.Compare(a.Name, b.Name) })
	return slices.CompactFunc(r, func(a, b snmpwire.Varbind) bool { return slices.Equal(a.Name, b.Name) })
}

func parseValue(tag, s string) (snmpwire.Value, bool) {
	switch tag {
	case "4":
		return snmpwire.Octets(s), true
	case "4x":
		octets, err := hex.DecodeString(s)
		return snmpwire.Octets(string(octets)), err == nil
	case "2", "65", "66", "67", "70":
		kind, _ := strconv.Atoi(tag)
		n, err := strconv.ParseInt(s, 10, 64)
		return snmpwire.Value{Type: gosnmp.Asn1BER(kind), Number: uint64(n)}, err == nil
	}
	return snmpwire.Value{}, false
}

// Switch returns the recording of a switch that has a server on each port. The
// servers advertise field, if it is not empty, in the default compute TLV.
func Switch(number, ports int, field []byte) Recording {
	var b strings.Builder
	fmt.Fprintf(&b, "loc.1.0|2|4\nloc.2.0|4x|0200%04x0000\nloc.3.0|4|leaf%[1]d\nloc.4.0|4|A simulated switch\nsystem.3.0|67|8640000\n", number)
	for port := 1; port <= ports; port++ {
		fmt.Fprintf(&b, `
			locPort.2.%[1]d|2|5
			locPort.3.%[1]d|4|swp%[1]d
			locPort.4.%[1]d|4|to gpu%[2]d-%[1]d
			rem.4.0.%[1]d.1|2|4
			rem.5.0.%[1]d.1|4x|0201%04[2]x%04[1]x
			rem.6.0.%[1]d.1|2|5
			rem.7.0.%[1]d.1|4|eth0
			rem.8.0.%[1]d.1|4|eth0
			rem.9.0.%[1]d.1|4|gpu%[2]d-%[1]d
			rem.10.0.%[1]d.1|4|Debian GNU/Linux 12 (bookworm) Linux 6.1.0-28-amd64 #1 SMP PREEMPT_DYNAMIC x86_64
			rem.11.0.%[1]d.1|4x|3900
			rem.12.0.%[1]d.1|4x|0100
			remAddr.3.0.%[1]d.1.1.4.192.0.2.%[1]d|2|2
			ifDescr.%[1]d|4|swp%[1]d
			ifType.%[1]d|2|6
			ifMAC.%[1]d|4x|0200%04[2]x%04[1]x
			ifStatus.%[1]d|2|1
			ifName.%[1]d|4|swp%[1]d
			ifAlias.%[1]d|4|to gpu%[2]d-%[1]d
			if.4.%[1]d|2|9216
			if.7.%[1]d|2|1
			if.9.%[1]d|67|4200
			if.13.%[1]d|65|0
			if.14.%[1]d|65|31
			if.19.%[1]d|65|0
			if.20.%[1]d|65|0
			ifX.6.%[1]d|70|81985529216486895
			ifX.10.%[1]d|70|81985529216486895
			ifX.15.%[1]d|66|400000
			ifX.19.%[1]d|67|0
			dot3.2.1.3.%[1]d|65|31
`, port, number)
		if len(field) > 0 {
			fmt.Fprintf(&b, "remOrg.0.%d.1.0.0.94.42.1|4x|%x\n", port, field)
		}
	}
	return Parse(b.String())
}

// After returns the values that follow a name.
func (r Recording) After(name snmpwire.OID) Recording {
	i, found := slices.BinarySearchFunc(r, name, func(b snmpwire.Varbind, name snmpwire.OID) int { return slices.Compare(b.Name, name) })
	if found {
		i++
	}
	return r[i:]
}

// Walk yields the values under prefix, each with the rest of its name.
func (r Recording) Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		for _, b := range r.After(prefix) {
			if !b.Name.HasPrefix(prefix) || !yield(b.Name[len(prefix):], b.Value) {
				return
			}
		}
	}
}

// Err returns nil: a walk of a recording cannot fail.
func (r Recording) Err() error { return nil }

// A Handler answers a GetBulk or, with no repetitions, a GetNext. With Silence for a status, nothing is sent.
type Handler func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError)

// Silence is the status of a request that gets no answer.
const Silence gosnmp.SNMPError = 255

// GetBulk is the Handler of a device that works.
func (r Recording) GetBulk(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, gosnmp.SNMPError) {
	rest, repetitions := r.After(after), max(repetitions, 1)
	if len(rest) >= repetitions {
		return rest[:repetitions], gosnmp.NoError
	}
	return append(slices.Clone(rest), snmpwire.Varbind{Name: after, Value: snmpwire.Value{Type: gosnmp.EndOfMibView}}), gosnmp.NoError
}

// Serve answers SNMPv2c on a port of a loopback address until the test ends, and
// returns HOST:PORT. It calls handle from one goroutine; a Get finds nothing.
func Serve(t testing.TB, host string, handle Handler) string {
	t.Helper()
	socket := Listen(t, host)
	return ServeOn(socket, socket, handle)
}

// Listen returns a socket that is closed when the test ends.
func Listen(t testing.TB, host string) net.PacketConn {
	t.Helper()
	socket, err := net.ListenPacket("udp", net.JoinHostPort(host, "0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket
}

// ServeOn is Serve on a socket, for a device that may answer from another.
func ServeOn(socket, replies net.PacketConn, handle Handler) string {
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, peer, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			if reply := answer(buffer[:n], handle); reply != nil {
				_, _ = replies.WriteTo(reply, peer) // The poller asks again.
			}
		}
	}()
	return socket.LocalAddr().String()
}

func answer(request []byte, handle Handler) []byte {
	packet, err := new(gosnmp.GoSNMP).SnmpDecodePacket(request)
	if err != nil || packet.Community != Community || len(packet.Variables) != 1 {
		return nil
	}

	packet.Variables[0].Type = gosnmp.NoSuchObject
	if packet.PDUType == gosnmp.GetBulkRequest || packet.PDUType == gosnmp.GetNextRequest {
		after, _ := snmpwire.ParseOID(packet.Variables[0].Name)
		var varbinds []snmpwire.Varbind
		varbinds, packet.Error = handle(after, int(packet.MaxRepetitions))
		if packet.Error == Silence {
			return nil
		}
		packet.Variables = nil
		for _, b := range varbinds {
			packet.Variables = append(packet.Variables, b.PDU())
		}
	}

	packet.PDUType = gosnmp.GetResponse
	reply, _ := packet.MarshalMsg() // None is sent if it cannot be encoded.
	return reply
}
