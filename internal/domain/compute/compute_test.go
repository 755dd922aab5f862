package compute

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
)

func TestFieldVectors(t *testing.T) {
	table, err := os.ReadFile("testdata/compute-tlv.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		field, err := hex.DecodeString(line[strings.LastIndex(line, "\t")+1:])
		if err != nil {
			t.Fatal(err)
		}
		c, err := Decode(field)
		got := fmt.Sprintf("%d\t%d\t%d\t%d\t%d\t%d\t%v\t%x", c.General.Max, c.General.Remaining,
			c.Graphics.Max, c.Graphics.Remaining, c.Dedicated.Max, c.Dedicated.Remaining, c.State, c.Encode())
		if err != nil || got != line {
			t.Errorf("got %q, %v\nwant %q", got, err, line)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, field := range map[string][]byte{
		"short":                   make([]byte, 15),
		"long":                    make([]byte, 17),
		"remaining above maximum": {15: 0x06},
	} {
		if c, err := Decode(field); err == nil {
			t.Errorf("%s: got %v", name, c)
		}
	}
}

func TestEncodeSaturates(t *testing.T) {
	field := Capacity{State: Serving, General: Amount{1 << 30, 1 << 29}, Graphics: Amount{100, 200}, Dedicated: Amount{}}.Encode()
	got, err := Decode(field[:])
	if want := (Capacity{
		State: Serving, General: Amount{Limit, Limit}, Graphics: Amount{100, 100}, Dedicated: Amount{},
	}); err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func gpus(s State, most, remaining uint32) Capacity {
	return Capacity{State: s, Graphics: Amount{most, remaining}}
}

func TestSum(t *testing.T) {
	for name, c := range map[string]struct {
		machines []Capacity
		want     Capacity
	}{
		"none":                 {nil, Capacity{}},
		"serving":              {[]Capacity{gpus(Serving, 800, 100), {}, gpus(Serving, 800, 300)}, gpus(Serving, 1600, 400)},
		"reserved is not free": {[]Capacity{gpus(Reserved, 800, 800), gpus(Serving, 800, 300)}, gpus(Serving, 1600, 300)},
		"all reserved":         {[]Capacity{gpus(Reserved, 800, 800), gpus(Reserved, 100, 0)}, gpus(Reserved, 900, 800)},
		"fault outranks":       {[]Capacity{gpus(Fault, 700, 700), gpus(Serving, 800, 100), gpus(Reserved, 100, 100)}, gpus(Fault, 1600, 800)},
		"saturates":            {[]Capacity{gpus(Serving, Limit, Limit), gpus(Serving, 1<<32-1, 5)}, gpus(Serving, Limit, Limit)},
	} {
		if got := Sum(c.machines...); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestDeadBand(t *testing.T) {
	advertised := gpus(Serving, 800, 400)
	for current, want := range map[Capacity]bool{
		advertised:               false,
		gpus(Serving, 800, 440):  false,
		gpus(Serving, 800, 360):  false,
		gpus(Serving, 800, 441):  true,
		gpus(Serving, 800, 359):  true,
		gpus(Serving, 801, 400):  true,
		gpus(Reserved, 800, 400): true,
	} {
		if got := DefaultDeadBand.Exceeded(advertised, current); got != want {
			t.Errorf("%v: got %t", current, got)
		}
	}
}

func TestTLVConfig(t *testing.T) {
	if got, err := ParseTLV(rackvane.TLV{}); err != nil || got != DefaultTLV {
		t.Errorf("default: got %v, %v", got, err)
	}
	for _, oui := range []string{"AC-DE-48", "ac:de:48", "acde48", "0xACDE48", "ac,de,48"} {
		got, err := ParseTLV(rackvane.TLV{OUI: oui, Subtype: new(0)})
		if err != nil || got != (TLV{OUI: [3]byte{0xac, 0xde, 0x48}}) {
			t.Errorf("%s: got %v, %v", oui, got, err)
		}
	}
	for _, bad := range []rackvane.TLV{{OUI: "94"}, {OUI: "ac-de-4g"}, {Subtype: new(256)}, {Subtype: new(-1)}} {
		if _, err := ParseTLV(bad); err == nil {
			t.Errorf("accepted %+v", bad)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(bytes.Repeat([]byte{0xff}, FieldSize))
	f.Fuzz(func(t *testing.T, field []byte) {
		c, err := Decode(field)
		if again := c.Encode(); err == nil && !bytes.Equal(again[:], field) {
			t.Errorf("%x came back as %x", field, again)
		}
	})
}
