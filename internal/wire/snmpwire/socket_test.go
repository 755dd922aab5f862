package snmpwire

import (
	"errors"
	"net"
	"testing"
)

func TestSocketAnswersUntilItIsClosed(t *testing.T) {
	socket, err := Listen("listen", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, err := net.DialUDP("udp", nil, socket.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	ended := make(chan error)
	go func() {
		for {
			datagram, peer, err := socket.Read()
			if err != nil {
				ended <- err
				return
			}
			_ = socket.Reply([]byte(peer.String() + string(datagram)))
		}
	}()

	for _, request := range []string{"", " asks"} { // An empty datagram is no end.
		reply := make([]byte, 64)
		_, _ = client.Write([]byte(request))
		n, err := client.Read(reply)
		if got, want := string(reply[:n]), client.LocalAddr().String()+request; got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}

	if err := socket.Close(); err != nil {
		t.Error(err)
	}
	for _, err := range []error{<-ended, socket.Reply(nil), socket.Close()} {
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
}
