package pcap

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// describe returns each packet of a capture, and how it ended.
func describe(file []byte) string {
	var packets strings.Builder
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var p Packet
		if p, err = r.Next(); err == nil {
			fmt.Fprintf(&packets, "%d/%s/%d:%s ", p.Index, p.Name, p.Link, p.Data)
		}
	}
	return packets.String() + err.Error()
}

// written returns captures of the same two packets, by gopacket.
func written(t testing.TB) (classic, ng []byte) {
	t.Helper()
	var classicFile, ngFile bytes.Buffer
	classicWriter := pcapgo.NewWriterNanos(&classicFile)
	ngWriter, err := pcapgo.NewNgWriterInterface(&ngFile,
		pcapgo.NgInterface{Name: "eth0", Description: "first", LinkType: layers.LinkTypeEthernet}, pcapgo.DefaultNgWriterOptions)
	if err != nil {
		t.Fatal(err)
	}
	_, err = ngWriter.AddInterface(pcapgo.NgInterface{Comment: "odd", Description: "any", LinkType: layers.LinkTypeLinuxSLL2})
	err = errors.Join(err, classicWriter.WriteFileHeader(2, layers.LinkTypeLinuxSLL))

	for i, data := range []string{"one", "other"} {
		info := gopacket.CaptureInfo{InterfaceIndex: i, CaptureLength: len(data), Length: 60}
		err = errors.Join(err, classicWriter.WritePacket(info, []byte(data)), ngWriter.WritePacket(info, []byte(data)))
	}
	if err := errors.Join(err, ngWriter.WriteInterfaceStats(0, pcapgo.NgInterfaceStatistics{}), ngWriter.Flush()); err != nil {
		t.Fatal(err)
	}
	return classicFile.Bytes(), ngFile.Bytes()
}

// words returns big-endian words, which gopacket does not write.
func words(all ...uint32) []byte {
	b, _ := binary.Append(nil, binary.BigEndian, all)
	return b
}

func block(kind uint32, body ...uint32) []byte {
	size := uint32(4 * (3 + len(body)))
	return slices.Concat(words(kind, size), words(body...), words(size))
}

func TestReading(t *testing.T) {
	const (
		inClassic, inNg = "0//113:one 0//113:other ", "0/eth0/1:one 1/any/276:other "
		abcd            = 0x61626364
	)
	classic, ng := written(t)
	header := words(microsecondMagic, 2<<16|4, 0, 0, 65535, 0x2400_0001)
	section := slices.Concat(block(0x0a0d0d0a, byteOrderMagic, 1<<16, 0, 0), block(interfaceBlock, 1<<16, 0))

	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := zipper.Write(ng); err != nil || zipper.Close() != nil {
		t.Fatal(err)
	}

	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"pcap":               {classic, inClassic + "EOF"},
		"pcapng":             {ng, inNg + "EOF"},
		"compressed":         {zipped.Bytes(), inNg + "EOF"},
		"big-endian":         {slices.Concat(header, words(0, 0, 4, 4, abcd)), "0//1:abcd EOF"},
		"several sections":   {slices.Concat(ng, section, block(enhancedPacketBlock, 0, 0, 0, 3, 3, abcd), ng), inNg + "0//1:abc " + inNg + "EOF"},
		"simple packets":     {slices.Concat(section, block(simplePacketBlock, 2, abcd), block(simplePacketBlock, 60, abcd)), "0//1:ab 0//1:abcd EOF"},
		"an obsolete packet": {slices.Concat(section, block(obsoletePacketBlock, 7, 0, 0, 4, 4, abcd)), "0//1:abcd EOF"},
		"text":               {[]byte("12:00:00.000000 LLDP, length 46"), "unknown magic number 31323a30"},
		"a huge record":      {slices.Concat(header, words(0, 0, 1<<31, 1<<31)), "a record claims 2147483648 octets of a packet of 2147483648"},
		"a huge block":       {slices.Concat(section, words(9, 1<<31, 0)), "a block of type 9 claims 2147483648 octets"},
		"a short block":      {slices.Concat(section, block(enhancedPacketBlock, 0)), "a block of type 6 claims 16 octets"},
		"a long packet":      {slices.Concat(section, block(enhancedPacketBlock, 0, 0, 0, 5, 5, abcd)), "a packet claims 5 octets, and its block has 4"},
		"no such interface":  {slices.Concat(section, block(enhancedPacketBlock, 1, 0, 0, 0, 0)), "a packet is of interface 1, which was not described"},
	} {
		if got := describe(c.file); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestACaptureEndsWellOnlyBetweenRecords(t *testing.T) {
	classic, ng := written(t)
	for file, records := range map[string]int{string(classic): 3, string(ng): 6} {
		var ends int
		for size := range len(file) {
			got := describe([]byte(file[:size+1]))
			packets, cutOff := strings.CutSuffix(got, io.ErrUnexpectedEOF.Error())
			if !cutOff {
				packets, ends = strings.TrimSuffix(got, "EOF"), ends+1
			}
			if !strings.HasPrefix(describe([]byte(file)), packets) {
				t.Errorf("the first %d octets give %s", size+1, got)
			}
		}
		if ends != records {
			t.Errorf("a capture of %d records ends well in %d places", records, ends)
		}
	}
}
