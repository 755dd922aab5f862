package agentx

import (
	"bytes"
	"context"
	"encoding/hex"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/northbound/internal/objects"
)

var view = objects.View{Tree: objects.NewTree([]objects.Object{
	objects.Constant(snmpwire.OID{1, 3, 6, 1, 4, 1}, snmpwire.Octets("abcde")),
	objects.Constant(snmpwire.OID{1, 3, 6, 1, 4, 2}, snmpwire.Counter64(1<<32+2)),
	objects.Constant(snmpwire.OID{2, 1}, snmpwire.Octets(strings.Repeat("x", 1000))),
})}

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(s), ""))
	if err != nil {
		panic(err)
	}
	return b
}

// exchanges are written from RFC 2741, for what snmpd never sends.
var exchanges = func() map[string][2]string {
	const (
		ids    = " 00000000 00000000 00000000 "
		ok     = "00000000 00000000 "
		first  = " 07000000 00000001 00000003 00000006 00000001 00000004 00000001 00000000 "
		second = " 07000000 00000001 00000003 00000006 00000001 00000004 00000002 00000000 "
		text   = " 00040000" + first + "00000005 6162636465000000 "
		number = " 00460000" + second + "0000000100000002 "
	)
	return map[string][2]string{
		"little-endian Get":       {"01050000" + ids + "10000000 02040000 01000000 00000000 00000000", ok + text},
		"GetNext from a name":     {"01061000" + ids + "00000010 02040100 00000001 00000000 00000000", ok + text},
		"GetNext after a name":    {"01061000" + ids + "00000010 02040000 00000001 00000000 00000000", ok + number},
		"GetBulk up to a bound":   {"01071000" + ids + "0000000c 00000009 00040000 00050000", ok + text + number + "00820000" + second},
		"TestSet":                 {"01081000" + ids + "00000000", "00000000 00110001"},
		"another context":         {"01051800" + ids + "00000008 00000001 78000000", "00000000 01060000"},
		"a name that is cut off":  {"01051000" + ids + "00000004 09000000", "00000000 010a0000"},
		"a PDU meant for masters": {"010d1000" + ids + "00000000", "00000000 010c0000"},
	}
}()

func TestAnswer(t *testing.T) {
	for name, exchange := range exchanges {
		h, d, err := readPDU(bytes.NewReader(unhex(exchange[0])))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, want := answer(view, h, d), unhex(exchange[1]); !bytes.Equal(got, want) {
			t.Errorf("%s:\ngot  %x\nwant %x", name, got, want)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	if _, _, err := readPDU(bytes.NewReader(header{kind: typeGet}.frame(make(payload, maxPayload+4)))); err == nil {
		t.Error("a PDU above the limit was read")
	}
	var large payload
	for range 100 {
		large = large.oid(snmpwire.OID{2}).oid(nil)
	}
	h, d, _ := readPDU(bytes.NewReader(header{kind: typeGetNext}.frame(large)))
	if got := answer(view, h, d); !bytes.Equal(got, response(statusTooBig, 0)) {
		t.Errorf("GetNext gave %d octets, want tooBig", len(got))
	}
	h, d, _ = readPDU(bytes.NewReader(header{kind: typeGetBulk}.frame(append(payload{}.pair(0, 0xffff), large...))))
	if got := len(answer(view, h, d)); got > maxPayload || got < maxPayload-1100 {
		t.Errorf("GetBulk gave %d octets, want nearly %d", got, maxPayload)
	}
}

func TestMasterThatStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, master := net.Pipe() // has no buffer
		s := newSession(ours, func() objects.View { return view })
		ended, began := make(chan error), time.Now()
		go func() {
			ended <- s.run(t.Context(), func(ctx context.Context) error { return s.call(ctx, typeNotify, nil) })
		}()
		for range maxUnsent {
			if _, err := master.Write(header{kind: typeGet}.frame(nil)); err != nil || time.Since(began) > 0 {
				t.Fatalf("the subagent stopped reading while it could not write: %v", err)
			}
		}
		if err := <-ended; err == nil || time.Since(began) != masterTimeout {
			t.Errorf("the session ended after %v with %v", time.Since(began), err)
		}
	})
}

func TestParseAddress(t *testing.T) {
	for typed, want := range map[string]string{
		"tcp:127.0.0.1:705": "tcp:127.0.0.1:705", "TCP:localhost:705": "tcp:localhost:705", "localhost:705": "tcp:localhost:705",
		"tcp6:[::1]:705": "tcp:[::1]:705", "/var/agentx/master": "unix:/var/agentx/master", "unix:/a:b": "unix:/a:b",
		"tcp:localhost": "", "unix:": "", "udp:localhost:705": "", "localhost:99999": "", "master": "",
	} {
		if got, err := ParseAddress(typed); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: got %v, %v; want %q", typed, got, err, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, exchange := range exchanges {
		f.Add(unhex(exchange[0]))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		if h, d, err := readPDU(bytes.NewReader(stream)); err == nil {
			if _, _, err := readPDU(bytes.NewReader(h.frame(answer(view, h, d)))); err != nil {
				t.Fatalf("the response is no PDU: %v", err)
			}
		}
	})
}
