// Package text makes strings from the network safe to store and to show.
package text

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns s as one line that is legal in YANG and XML and inert on a
// terminal. White space becomes a space, trailing NULs go, and every other
// control character or invalid byte becomes U+FFFD.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) && (r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029'):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == 0xfffe, r == 0xffff:
			return utf8.RuneError
		}
		return r
	}, strings.TrimRight(s, "\x00"))
}

// Truncate cuts s to at most limit bytes, between characters.
func Truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// Shorten fits an identifier into limit bytes. One that is too long ends in its
// own digest, so that different identifiers stay different.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	suffix := "~" + Digest(s)
	return Truncate(s, limit-len(suffix)) + suffix
}

// Digest returns 16 hexadecimal digits that identify a sequence of strings.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
