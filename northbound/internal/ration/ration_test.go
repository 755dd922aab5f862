package ration

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestConnectionsPastALimitAreClosed(t *testing.T) {
	for _, limits := range [][2]int{{2, 9}, {9, 2}} {
		plain, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listener := Connections(plain, limits[0], limits[1])
		accepted := make(chan net.Conn, 9)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = conn.Write([]byte{1})
				accepted <- conn
			}
		}()
		expect := func(want error) {
			t.Helper()
			conn, err := net.Dial("tcp", plain.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { conn.Close() })
			if _, err := conn.Read([]byte{0}); !errors.Is(err, want) {
				t.Errorf("limits %v: got %v, want %v", limits, err, want)
			}
		}
		expect(nil)
		expect(nil)
		expect(io.EOF)
		(<-accepted).Close()
		expect(nil)
		listener.Close()
	}
}

func TestOnlyFailuresCountAndOnlyAgainstTheirHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMeter(1, 2)
		try := func(address string, succeeds bool) bool { return m.Try(address, func() bool { return succeeds }) }
		for i, succeeds := range []bool{true, true, true, false, false} {
			if !try("192.0.2.1:1", succeeds) {
				t.Fatalf("attempt %d was refused", i)
			}
		}
		if try("192.0.2.1:2", true) || !try("192.0.2.2:1", false) {
			t.Error("the wrong host is held back")
		}
		if time.Sleep(time.Second); !try("192.0.2.1:1", true) {
			t.Error("still refused after a second")
		}
	})
}
