package yang

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// Most leaves of a fabric's rows have one of few values, so rows share them.

var (
	texts       recent[string]
	numbers     recent[uint32]
	wideNumbers recent[uint64]
	yes, no     = new(true), new(false)

	slotSeed = maphash.MakeSeed()
)

// recent has leaves that were lately asked for. A value has one slot, and takes it from
// any other, so the table never grows and needs neither a lock nor sweeping.
type recent[T comparable] [1 << 14]atomic.Pointer[T]

func (r *recent[T]) leaf(value T) *T {
	slot := &r[maphash.Comparable(slotSeed, value)%uint64(len(r))]
	if known := slot.Load(); known != nil && *known == value {
		return known
	}

	leaf := new(value)
	slot.Store(leaf)
	return leaf
}

// TextLeaf returns a leaf that holds a text. Other rows may have it too.
func TextLeaf(text string) *string { return texts.leaf(text) }

// NumberLeaf is TextLeaf for a number.
func NumberLeaf(number uint32) *uint32 { return numbers.leaf(number) }

// FlagLeaf is TextLeaf for a boolean.
func FlagLeaf(set bool) *bool {
	if set {
		return yes
	}
	return no
}

// Optional returns a leaf that is absent for the zero value.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return new(value) // With &value, an absent leaf would cost an allocation too.
}

// counterLeaf shares only low counts, such as those of errors. No two of the others are alike.
func counterLeaf(count uint64) *uint64 {
	const low = 256
	if count < low {
		return wideNumbers.leaf(count)
	}
	return new(count)
}

// SameLeaf reports whether two leaves are both absent, or have the same value.
func SameLeaf[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func sameOctets(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }
