package channel

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/net/http2"
)

// A lastWords gives its end together with its last bytes, as a tls.Conn does under TLS 1.2.
type lastWords struct {
	net.Conn
	said io.Reader
}

func (l lastWords) Read(p []byte) (int, error) { return l.said.Read(p) }

func TestTheEndOfOneChannelIsNotThatOfTheNext(t *testing.T) {
	var greeting bytes.Buffer
	_ = http2.NewFramer(&greeting, nil).WriteSettings()
	_, other := serve(t, echo)

	for range 20 { // A pool need not keep what it is given.
		near, far := net.Pipe()
		_ = far.Close()
		socket := lastWords{Conn: near, said: iotest.DataErrReader(bytes.NewReader(greeting.Bytes()))}
		<-New(socket, Config{WindowBytes: window, PingAfter: time.Hour}).closed

		if err := other.Invoke(t.Context(), method, ofSize(1), new(payload)); err != nil {
			t.Fatal(err)
		}
	}
}
