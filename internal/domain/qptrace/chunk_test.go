package qptrace

import (
	"slices"
	"strconv"
	"testing"
)

func TestFullChunkUnpacks(t *testing.T) {
	var chunk Chunk
	var want []Access
	for i := uint32(0); ; i++ {
		a := Access{"service-" + strconv.Itoa(int(i%7)), i << (i % 24)}
		if !chunk.Add(a) {
			break
		}
		want = append(want, a)
	}
	if got, err := Unpack(chunk.Bytes); err != nil || !slices.Equal(got, want) || len(want) < 200 || len(chunk.Bytes) > MaxChunk {
		t.Errorf("got %d of %d accesses from %d bytes: %v", len(got), len(want), len(chunk.Bytes), err)
	}
	for _, damaged := range []string{"\x01\x01", "\x00\x05a\x01", "\x00\x01a", "\x00\x01a\xff\xff\xff\xff\x7f"} {
		if got, err := Unpack([]byte(damaged)); err == nil {
			t.Errorf("%q gave %v", damaged, got)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte("\x00\x01a\x11\x00\x12\x01\x02bc\xff\x01"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		accesses, _ := Unpack(packed[:min(len(packed), MaxChunk)])
		var chunk Chunk
		for _, a := range accesses {
			chunk.Add(a)
		}
		if again, err := Unpack(chunk.Bytes); err != nil || !slices.Equal(again, accesses) {
			t.Errorf("%v became %v, %v", accesses, again, err)
		}
	})
}
