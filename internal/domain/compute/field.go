package compute

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/rackvane/rackvane"
)

// FieldSize is the length of the compute field, after the TLV's OUI and subtype.
const FieldSize = 16

const (
	amountBits = 21
	stateBits  = 2
)

// Encode returns the compute field. It saturates amounts at Limit, and what
// remains at the maximum, so Decode accepts every result.
func (c Capacity) Encode() [FieldSize]byte {
	var w word
	for _, a := range c.amounts() {
		w.push(min(a.Max, Limit), amountBits)
		w.push(min(a.Remaining, a.Max, Limit), amountBits)
	}
	w.push(uint32(c.State&Fault), stateBits)

	var field [FieldSize]byte
	binary.BigEndian.PutUint64(field[:8], w.high)
	binary.BigEndian.PutUint64(field[8:], w.low)
	return field
}

// Decode reads a compute field. It refuses one of another length, and one in
// which more remains than exists.
func Decode(field []byte) (Capacity, error) {
	if len(field) != FieldSize {
		return Capacity{}, fmt.Errorf("the compute field has %d octets, not %d", len(field), FieldSize)
	}

	w := word{binary.BigEndian.Uint64(field[:8]), binary.BigEndian.Uint64(field[8:])}
	var c Capacity
	for _, a := range c.amounts() {
		a.Max, a.Remaining = w.pop(amountBits), w.pop(amountBits)
		if a.Remaining > a.Max {
			return Capacity{}, fmt.Errorf("the compute field has %d remaining of a maximum of %d", a.Remaining, a.Max)
		}
	}
	c.State = State(w.pop(stateBits))
	return c, nil
}

// A word is a queue of 128 bits: they enter at the low end and leave at the high.
type word struct{ high, low uint64 }

func (w *word) push(v uint32, bits int) {
	w.high = w.high<<bits | w.low>>(64-bits)
	w.low = w.low<<bits | uint64(v)
}

func (w *word) pop(bits int) uint32 {
	v := uint32(w.high >> (64 - bits))
	w.push(0, bits)
	return v
}

// A TLV names the organisationally specific TLV that carries the compute field.
type TLV struct {
	OUI     [3]byte
	Subtype uint8
}

// DefaultTLV is the pair that IANA sets aside for documentation.
var DefaultTLV = TLV{OUI: [3]byte{0x00, 0x00, 0x5e}, Subtype: 42}

// ParseTLV checks the setting and returns the TLV that it names.
func ParseTLV(c rackvane.TLV) (TLV, error) {
	tlv := DefaultTLV
	if c.OUI != "" {
		oui, err := ParseOUI(c.OUI)
		if err != nil {
			return TLV{}, err
		}
		tlv.OUI = oui
	}

	if c.Subtype != nil {
		if *c.Subtype < 0 || *c.Subtype > 255 {
			return TLV{}, fmt.Errorf("subtype %d is not from 0 to 255", *c.Subtype)
		}
		tlv.Subtype = uint8(*c.Subtype)
	}
	return tlv, nil
}

var ouiPunctuation = strings.NewReplacer("0x", "", "-", "", ":", "", ",", "", ".", "", " ", "")

// ParseOUI reads six hexadecimal digits, with or without separators.
func ParseOUI(s string) ([3]byte, error) {
	oui, err := hex.DecodeString(ouiPunctuation.Replace(strings.ToLower(s)))
	if err != nil || len(oui) != 3 {
		return [3]byte{}, fmt.Errorf(`oui %q is not three octets: write it in quotes, like "00-00-5E"`, s)
	}
	return [3]byte(oui), nil
}
