package main

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedPagesOfTheProgramAreReleased(t *testing.T) {
	entry := func(heading, anonymous, swap string) string {
		return heading + "\nRss:  64 kB\nAnonymous:  " + anonymous + " kB\nSwap:  " + swap + " kB\nSwapPss:  0 kB\n"
	}
	smaps := entry("1000-2000 r-xp 00000000 fe:00 7    /bin/rv", "0", "0") +
		entry("2000-3000 r--p 00001000 fe:00 7    /bin/rv", "4", "0") +
		entry("3000-4000 r--p 00002000 fe:00 7    /bin/rv", "0", "4") +
		entry("4000-5000 rw-p 00003000 fe:00 7    /bin/rv", "0", "0") +
		entry("5000-6000 r--s 00000000 fe:00 8    /state/bin/rv", "0", "0")
	if got, want := pristineMappings(smaps, "/bin/rv"), []mapping{{0x1000, 0x2000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
