package netconfwire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/rackvane/rackvane/internal/wire/datatree"
)

const testLimit = 32

func readAll(in io.Reader, chunked bool) (messages []string, err error) {
	f := NewFramer(in, io.Discard)
	for f.Chunked = chunked; ; {
		message, err := f.Read(testLimit)
		if err != nil {
			return messages, err
		}
		messages = append(messages, string(message))
	}
}

var streams = []struct {
	chunked bool
	stream  string
	want    []string
	err     error
}{
	{chunked: false, stream: "<a/>]]>]]>\n<b>]]></b>]]]>]]>\r\n", want: []string{"<a/>", "<b>]]></b>]"}, err: io.EOF},
	{chunked: false, stream: "<a/>]]>]]", want: nil, err: io.ErrUnexpectedEOF},
	{chunked: false, stream: strings.Repeat("x", testLimit) + "]]>]]>", want: []string{strings.Repeat("x", testLimit)}, err: io.EOF},
	{chunked: false, stream: strings.Repeat("x", testLimit+1) + "]]>]]>", want: nil, err: ErrTooBig},
	{chunked: false, stream: strings.Repeat(" ", testLimit+1), want: nil, err: ErrTooBig},
	{chunked: true, stream: "\n#2\n<a\n#6\n\n##\n/>\n##\n\n\n#1\nb\n##\n", want: []string{"<a\n##\n/>", "b"}, err: io.EOF},
	{chunked: true, stream: "\n#5\nab", want: nil, err: io.ErrUnexpectedEOF},
	{chunked: true, stream: "\n#1\nab\n##\n", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n##\n", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#\n", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#0\n\n##\n", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#01\na\n##\n", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#-1", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#4294967296\n", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#99999999999999", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "<rpc/>]]>]]>", want: nil, err: ErrBadChunk},
	{chunked: true, stream: "\n#4294967295\n", want: nil, err: ErrTooBig},
	{chunked: true, stream: "\n#20\n" + strings.Repeat("x", 20) + "\n#13\n", want: nil, err: ErrTooBig},
}

func TestFraming(t *testing.T) {
	for _, test := range streams {
		got, err := readAll(strings.NewReader(test.stream), test.chunked)
		if !slices.Equal(got, test.want) || !errors.Is(err, test.err) {
			t.Errorf("%q: got %q, %v; want %q, %v", test.stream, got, err, test.want, test.err)
		}
	}
}

// FuzzFraming requires that messages do not depend on how the stream is cut into packets.
func FuzzFraming(f *testing.F) {
	for _, test := range streams {
		f.Add([]byte(test.stream), test.chunked)
	}
	f.Fuzz(func(t *testing.T, stream []byte, chunked bool) {
		whole, _ := readAll(bytes.NewReader(stream), chunked)
		dribbled, _ := readAll(iotest.OneByteReader(bytes.NewReader(stream)), chunked)
		if !slices.Equal(whole, dribbled) || slices.ContainsFunc(whole, func(m string) bool { return len(m) > testLimit }) {
			t.Fatalf("at once %q, byte by byte %q", whole, dribbled)
		}
	})
}

// FuzzText requires that any text stays the text of its leaf, in both framings.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"</name><evil/>", "]]>]]>", "\n##\n", "a\x00\x1b[2J\r\xff\ufffe", "&amp;'\"", " 東 "} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, name string, chunked bool) {
		var stream bytes.Buffer
		framer := NewFramer(&stream, &stream)
		framer.Chunked = chunked
		if err := framer.Send(datatree.Leaf("name", name).In(Base)); err != nil {
			t.Fatal(err)
		}
		message, err := framer.Read(1 << 30)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Map(func(r rune) rune {
			if (r < ' ' && !strings.ContainsRune("\t\r\n", r)) || r == 0xfffe || r == 0xffff {
				return utf8.RuneError
			}
			return r
		}, name)
		if got, err := Parse(message); err != nil || got.Text != want || got.Children != nil {
			t.Fatalf("%q came back as %+v, %v", name, got, err)
		}
	})
}
