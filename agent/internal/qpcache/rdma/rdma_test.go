package rdma

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mdlayher/netlink"

	"github.com/rackvane/rackvane"
)

func writeFiles(t *testing.T, files map[string]string) (root string) {
	root = t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func machine(t *testing.T) string {
	return writeFiles(t, map[string]string{
		"sys/class/infiniband/rxe0": "",
		"proc/10/comm":              "python3\n",
		"proc/10/cgroup":            "0::/system.slice/slurmstepd.scope/job_812/step_0\n",
		"proc/11/comm":              "NCCL Service 0\n",
		"proc/11/status":            "Tgid:\t10\n",
		"proc/20/comm":              "ib_write_bw\n",
		"proc/30/comm":              "a\x1b[2J\n",
	})
}

// A kernel answers each command with fixed attributes.
type kernel map[netlink.HeaderType][]byte

func (k kernel) Close() error { return nil }

func (k kernel) Execute(m netlink.Message) ([]netlink.Message, error) {
	return []netlink.Message{{Data: k[m.Header.Type]}}, nil
}

func encode(fill func(*netlink.AttributeEncoder)) []byte {
	e := netlink.NewAttributeEncoder()
	fill(e)
	b, _ := e.Encode()
	return b
}

func table(kind uint16, entries ...[]byte) []byte {
	return encode(func(e *netlink.AttributeEncoder) {
		e.Bytes(kind, encode(func(e *netlink.AttributeEncoder) {
			for _, entry := range entries {
				e.Bytes(kind+1, entry)
			}
		}))
	})
}

func qp(number, pid, send, receive uint32, state uint8) []byte {
	return encode(func(e *netlink.AttributeEncoder) {
		e.Uint32(attrNumber, number)
		e.Uint32(attrSendPSN, send)
		e.Uint32(attrReceivePSN, receive)
		e.Uint8(attrState, state)
		if pid == 0 {
			e.String(attrKernelName, "ib_core")
		} else {
			e.Uint32(attrPID, pid)
		}
	})
}

func newKernel() kernel {
	address := append(binary.NativeEndian.AppendUint16(nil, 2), 0, 0, 192, 0, 2, 9)
	return kernel{
		cmdGetDevices: encode(func(e *netlink.AttributeEncoder) { e.String(attrDeviceName, "rxe0") }),
		cmdGetConnections: table(attrConnections, encode(func(e *netlink.AttributeEncoder) {
			e.Uint32(attrNumber, 17)
			e.Bytes(attrDestination, append(address, make([]byte, 120)...))
		})),
		cmdGetPairs: table(attrPairs, qp(1, 0, 5, 0, 3), qp(17, 20, 1<<24-10, 7, 3), qp(18, 20, 500, 0, 3), qp(19, 20, 0, 0, 1), qp(20, 20, 0, 0, 3)),
	}
}

func TestSequenceNumbersBecomeTraffic(t *testing.T) {
	k := newKernel()
	s := &Sampler{root: machine(t), namer: new(Namer), dial: func() (conn, error) { return k, nil }}
	if _, err := s.Sample(); err != nil {
		t.Fatal(err)
	}
	k[cmdGetPairs] = table(attrPairs, qp(1, 0, 5, 0, 3), qp(1, 0, 9, 0, 3),
		qp(17, 20, 5, 10, 3), qp(18, 20, 490, 0, 3), qp(19, 20, 0xabcdef, 0, 3), qp(20, 11, 0x123456, 0, 3), qp(21, 99, 77, 0, 3))
	got, err := s.Sample()
	want := []Device{{Name: "rxe0", Pairs: []QP{
		{Number: 1, Service: "ib_core"},                                               // idle, and listed for two ports
		{Number: 17, Service: "ib_write_bw", PID: 20, Peer: "192.0.2.9", Packets: 18}, // wrapped
		{Number: 18, Service: "ib_write_bw", PID: 20, Packets: 1},                     // retransmitted
		{Number: 19, Service: "ib_write_bw", PID: 20},                                 // just connected
		{Number: 20, Service: "python3", PID: 10},                                     // the number was used again
		{Number: 21, Service: "unknown", PID: 99},                                     // new, and its process has gone
	}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestHostWithoutRDMA(t *testing.T) {
	if got, err := (&Sampler{root: t.TempDir()}).Sample(); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRulesNameServices(t *testing.T) {
	root := machine(t)
	namer, err := NewNamer([]rackvane.ServiceRule{
		{Name: "never", Cgroup: "slurm", Process: "^java"},
		{Name: "job-${1}", Cgroup: `/job_(\d+)/`},
		{Name: "perftest-${1}", Process: "^ib_(write|read)_bw$"},
		{Name: strings.Repeat("kernel", 9), Process: "ib_core"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for o, want := range map[owner]string{{pid: 11}: "job-812", {pid: 20}: "perftest-write", {pid: 30}: "a\ufffd[2J"} {
		if got := namer.identify(root, o).service; got != want {
			t.Errorf("%+v is %q, want %q", o, got, want)
		}
	}
	if got := namer.identify(root, owner{kernelName: "ib_core"}).service; len(got) != serviceName.MaxLength {
		t.Errorf("a long name became %q", got)
	}
	for _, bad := range []rackvane.ServiceRule{{Name: "a"}, {Process: "a"}, {Name: "a", Process: "*bw"}} {
		if _, err := NewNamer([]rackvane.ServiceRule{bad}); err == nil {
			t.Errorf("took %+v", bad)
		}
	}
}

func TestCounter(t *testing.T) {
	root := writeFiles(t, map[string]string{"decimal": " 0123\r\n", "hex": "0x7b", "words": "misses 123", "long": strings.Repeat("1", 999)})
	file := func(name string) Counter { return Counter{File: filepath.Join(root, name)} }
	for _, c := range []Counter{file("decimal"), file("hex"), {Command: []string{"echo", "123"}}} {
		if got, err := c.Read(t.Context()); got != 123 || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
	for want, c := range map[string]Counter{
		"not one whole number": file("words"), "too long": file("long"), "no such file": file("absent"),
		"exit status 1": {Command: []string{"false"}},
	} {
		if _, err := c.Read(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, reply := range newKernel() {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		k := kernel{cmdGetDevices: reply, cmdGetPairs: reply}
		_, _ = listDevices(k)
		if got, _ := listResources(k, cmdGetPairs, device{}); len(got) > len(reply)/4 {
			t.Errorf("%d QPs from %d bytes", len(got), len(reply))
		}
	})
}
