package snmp

import (
	"net"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/snmprec"
	"github.com/rackvane/rackvane/yang"
)

func TestAnswersMayComeFromElsewhere(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		from    string
		retries int
	}{
		"another address":      {from: "127.0.0.2", retries: 2},
		"another port":         {from: loopback, retries: 2},
		"with no retry to use": {from: "127.0.0.2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := snmprec.ServeOn(snmprec.Listen(t, loopback), snmprec.Listen(t, tt.from), leaf.GetBulk)
			opened := open(t, newTestDriver(t, rackvane.Poller{Timeout: 3 * time.Second, Retries: &tt.retries}, time.Hour), address)

			for range 2 {
				got, err := once(t.Context(), opened)
				if err != nil || got.Len(yang.TableFor[*yang.ComputeRemote]()) != 12 {
					t.Fatal(got, err)
				}
				if route := opened.(*device).history().route; !route.elsewhere || route.peer.String() != address {
					t.Errorf("the route is %+v", route)
				}
			}
		})
	}
}

func TestFromElsewhereOnlyTheEchoOfARequestIsTaken(t *testing.T) {
	t.Parallel()
	v2c := func(id uint32, community string) *gosnmp.SnmpPacket {
		return &gosnmp.SnmpPacket{Version: gosnmp.Version2c, Community: community, PDUType: gosnmp.GetResponse, RequestID: id}
	}
	v3 := func(id uint32) *gosnmp.SnmpPacket {
		return &gosnmp.SnmpPacket{
			Version: gosnmp.Version3, MsgID: id, PDUType: gosnmp.Report,
			SecurityModel: gosnmp.UserSecurityModel, SecurityParameters: &gosnmp.UsmSecurityParameters{},
		}
	}
	encode := func(packet *gosnmp.SnmpPacket) []byte {
		datagram, err := packet.MarshalMsg()
		if err != nil {
			t.Fatal(err)
		}
		return datagram
	}

	for _, genuine := range [][]byte{encode(v2c(77, "lab")), encode(v3(77))} {
		connected, err := net.Dial("udp", snmprec.Listen(t, loopback).LocalAddr().String())
		if err != nil {
			t.Fatal(err)
		}
		socket, err := reopen(connected)
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		if _, err := socket.Write(genuine); err != nil {
			t.Fatal(err)
		}

		// gosnmp alone would take a request ID of zero for any.
		stranger := snmprec.Listen(t, "127.0.0.2")
		for _, datagram := range [][]byte{
			encode(v2c(0, "lab")), encode(v2c(78, "lab")), encode(v2c(77, "public")), encode(v3(0)), encode(v3(78)),
			genuine[:5], {}, genuine,
		} {
			if _, err := stranger.WriteTo(datagram, socket.LocalAddr()); err != nil {
				t.Fatal(err)
			}
		}

		got := make([]byte, 512)
		if n, err := socket.Read(got); err != nil || string(got[:n]) != string(genuine) {
			t.Errorf("took %x, %v; want %x", got[:n], err, genuine)
		}
	}
}
