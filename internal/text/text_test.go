package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"gpu01":            "gpu01",
		"Zürich 東京":        "Zürich 東京",
		"two\r\nlines":     "two  lines",
		"padded\x00\x00":   "padded",
		"\x1b[2Jwipe":      "\ufffd[2Jwipe",
		"\u009b2J":         "\ufffd2J",
		"latin\xe9":        "latin\ufffd",
		"a\u202eright":     "a\ufffdright",
		"not \uffff XML":   "not \ufffd XML",
		"<b>&</b> stays\\": "<b>&</b> stays\\",
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestShortenKeepsIdentifiersApart(t *testing.T) {
	long := strings.Repeat("é", 100)
	a, b := Shorten(long+"a", 64), Shorten(long+"b", 64)
	if a == b || len(a) > 64 || !utf8.ValidString(a) {
		t.Errorf("got %q and %q", a, b)
	}
	if got := Shorten("short", 64); got != "short" {
		t.Errorf("got %q", got)
	}
}

func TestCompareNatural(t *testing.T) {
	ordered := []string{"", "eth", "eth1", "eth1.5", "eth02", "eth2", "eth2a", "eth10", "swp1"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := CompareNatural(a, b); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("CompareNatural(%q, %q) = %d", a, b, got)
			}
		}
	}
}
