package netconfwire

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTheFramingFollowsFromWhatAHelloSaysNotFromHowItCame(t *testing.T) {
	plain := func(message string) string { return message + endOfMessage }
	chunked := func(message string) string { return fmt.Sprintf("\n#%d\n%s%s", len(message), message, endOfChunks) }
	ours := Hello{Capabilities: []string{Base10, Base11}, SessionID: "1"}

	for base, frameRequest := range map[string]func(string) string{Base10: plain, Base11: chunked} {
		hello := fmt.Sprintf(`<hello xmlns=%q><capabilities><capability>%s</capability></capabilities></hello>`, Base.Namespace, base)
		for _, framed := range []string{plain(hello), chunked(hello)} {
			f := NewFramer(iotest.OneByteReader(strings.NewReader(framed+frameRequest("<rpc/>"))), io.Discard)
			if _, err := f.Greet(ours, len(hello)); err != nil {
				t.Fatalf("%q: %v", framed, err)
			}
			if request, err := f.Read(testLimit); string(request) != "<rpc/>" {
				t.Errorf("after %q came %q, %v", framed, request, err)
			}
		}
	}
}
