package offline

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/lldp"
	"github.com/rackvane/rackvane/agent/internal/rows"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv"
)

func TestPublicCaptures(t *testing.T) {
	dir := testenv.Shared(t, "data", "lldp")
	reader := csv.NewReader(bytes.NewReader(readCaptureFile(t, filepath.Join(dir, "expected.tsv"))))
	reader.Comma = '\t'
	frames, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.pcap"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		var want, got []string
		var wantFrames, wantMalformed int
		for _, f := range frames {
			if f[0] != filepath.Base(path) {
				continue
			}
			if _, err := netip.ParseAddr(f[8]); err != nil {
				f[8] = "" // a MAC
			}
			wantFrames++
			if neighbor := strings.Join(f[2:9], " "); f[9] == "1" {
				wantMalformed++
			} else if !slices.Contains(want, neighbor) {
				want = append(want, neighbor)
			}
		}
		c, err := ReadCapture(bytes.NewReader(readCaptureFile(t, path)), rackvane.TLV{})
		for _, n := range c.Neighbors {
			got = append(got, fmt.Sprintf("%d %x %d %x %d %s %s", n.GetChassisIdSubtype(), []byte(n.ChassisIdOctets),
				n.GetPortIdSubtype(), []byte(n.PortIdOctets), n.GetTtl(), n.GetSystemName(), n.GetManagementAddress()))
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" || c.Frames != wantFrames || c.Malformed != wantMalformed {
			t.Errorf("%s: %v, %d frames, %d malformed\n%s", path, err, c.Frames, c.Malformed, diff)
		}
	}
}

func readCaptureFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// frameFrom returns an LLDP frame from a port of a node with 8 GPUs.
func frameFrom(t testing.TB, port, name string, ttl uint16, remaining uint32) []byte {
	t.Helper()
	field := compute.Capacity{State: compute.Serving, Graphics: compute.Amount{Max: 800, Remaining: remaining}}.Encode()
	frame, err := (&lldp.Advertisement{
		Chassis: lldp.ID{Subtype: 4, Octets: "02-00-00-00-00-0A"}, Port: lldp.ID{Subtype: 5, Octets: port}, TTL: ttl,
		SystemName: name, Org: []lldp.OrgTLV{{TLV: compute.DefaultTLV, Info: string(field[:])}},
	}).Marshal([6]byte{2})
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func pcapOf(t testing.TB, link layers.LinkType, packets ...[]byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	err := w.WriteFileHeader(65535, link)
	for _, p := range packets {
		if err == nil {
			err = w.WritePacket(gopacket.CaptureInfo{CaptureLength: len(p), Length: len(p)}, p)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// pcapngOf returns a capture in which the ports eth0 and eth1 each hear the frame.
func pcapngOf(t testing.TB, frame []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := pcapgo.NewNgWriterInterface(&file, pcapgo.NgInterface{Name: "tun0", LinkType: layers.LinkTypeRaw}, pcapgo.DefaultNgWriterOptions)
	for i := 0; err == nil && i < 3; i++ {
		if i > 0 {
			_, err = w.AddInterface(pcapgo.NgInterface{Name: fmt.Sprint("eth", i-1), LinkType: layers.LinkTypeEthernet})
		}
		if err == nil {
			err = w.WritePacket(gopacket.CaptureInfo{InterfaceIndex: i, CaptureLength: len(frame), Length: len(frame)}, frame)
		}
	}
	if err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func describeCapture(file []byte) string {
	c, err := ReadCapture(bytes.NewReader(file), rackvane.TLV{})
	if err != nil {
		return err.Error()
	}
	s := fmt.Sprintf("%d frames, %d malformed, truncated %t", c.Frames, c.Malformed, c.Truncated)
	for _, n := range c.Neighbors {
		s += fmt.Sprintf("; %s<%s %s %s %d", n.GetLocalPort(), n.GetChassisId(), n.GetPortId(), n.GetSystemName(), n.GetGraphicsRemaining())
	}
	return s
}

func TestCaptures(t *testing.T) {
	const one, heard = "1 frames, 0 malformed, truncated false", "<02:00:00:00:00:0a swp1 gpu10 400"
	frame := frameFrom(t, "swp1", "gpu10", 120, 400)
	ethernet := func(packets ...[]byte) []byte { return pcapOf(t, layers.LinkTypeEthernet, packets...) }
	twice := ethernet(frame, frame)
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"the last frame counts": {ethernet(frameFrom(t, "swp1", "old", 120, 800), frame), "2 frames, 0 malformed, truncated false; " + heard},
		"a shutdown frame":      {ethernet(frameFrom(t, "swp2", "", 120, 0), frame, frameFrom(t, "swp2", "", 0, 0)), "3 frames, 0 malformed, truncated false; " + heard},
		"other traffic":         {ethernet(make([]byte, 60), []byte{1}, frame), one + "; " + heard},
		"a malformed frame":     {ethernet(frame[:30], frame), "2 frames, 1 malformed, truncated false; " + heard},
		"a VLAN tag":            {ethernet(slices.Concat(frame[:12], []byte{0x81, 0, 0, 5}, frame[12:])), one + "; " + heard},
		"the any device":        {pcapOf(t, layers.LinkTypeLinuxSLL, slices.Concat(make([]byte, 14), frame[12:])), one + "; " + heard},
		"the newer any device":  {pcapOf(t, layers.LinkTypeLinuxSLL2, slices.Concat(frame[12:14], make([]byte, 18), frame[14:])), one + "; " + heard},
		"cut off":               {twice[:len(twice)-5], "1 frames, 0 malformed, truncated true; " + heard},
		"pcapng":                {pcapngOf(t, frame), "2 frames, 0 malformed, truncated false; eth0" + heard + "; eth1" + heard},
		"no packets":            {ethernet(), "0 frames, 0 malformed, truncated false"},
		"terminal escapes":      {ethernet(frameFrom(t, "\x1b[", "a\x1b[2J\xff\x00", 120, 1)), one + "; <02:00:00:00:00:0a 1b:5b a\ufffd[2J\ufffd 1"},
		"another link type":     {pcapOf(t, layers.LinkTypeRaw, frame), "the capture holds no Ethernet frames: its link type is 101"},
		"empty":                 {nil, "not a pcap or pcapng capture: EOF"},
	} {
		if got := describeCapture(c.file); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestEveryManagementAddressIsKept(t *testing.T) {
	row := rows.Remote(&lldp.Neighbor{Advertisement: lldp.Advertisement{Management: []lldp.ManagementAddress{
		{Family: 6, Octets: "\x02\x00\x00\x00\x00\x01"},
		{Family: 1, Octets: "\x00\x00\x00\x00"},
		{Family: 1, Octets: "\xc0\x00\x02\x01"},
		{Family: 1, Octets: "\xc6\x33\x64\x01"},
	}}})
	if row.GetManagementAddress() != "192.0.2.1" || row.GetOtherManagementAddresses() != "198.51.100.1" {
		t.Errorf("got %q and %q", row.GetManagementAddress(), row.GetOtherManagementAddresses())
	}
}

func FuzzReadCapture(f *testing.F) {
	frame := frameFrom(f, "swp1", "gpu10", 120, 400)
	f.Add(pcapOf(f, layers.LinkTypeEthernet, frame))
	f.Add(pcapngOf(f, frame))
	f.Fuzz(func(t *testing.T, file []byte) {
		c, _ := ReadCapture(bytes.NewReader(file), rackvane.TLV{})
		if len(c.Neighbors) > c.Frames-c.Malformed {
			t.Errorf("got %+v", c)
		}
	})
}
