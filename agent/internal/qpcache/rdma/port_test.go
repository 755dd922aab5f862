package rdma

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mdlayher/netlink"
)

// A busyKernel carries some packets on QP 17, and some on one that it does not list,
// after each listing.
type busyKernel struct {
	kernel
	counter        string
	listed, hidden []uint64
	psn, port      uint64
	askedDetails   bool
}

func (k *busyKernel) Execute(m netlink.Message) ([]netlink.Message, error) {
	if m.Header.Type != cmdGetPairs {
		return k.kernel.Execute(m)
	}

	request, _ := netlink.UnmarshalAttributes(m.Data)
	k.askedDetails = request[len(request)-1].Type == attrDriverDetails
	reply := table(attrPairs, qp(17, 20, uint32(k.psn%psnModulus), 0, stateReadyToSend))

	if len(k.listed) > 0 {
		k.psn, k.port = k.psn+k.listed[0], k.port+k.listed[0]*5/4+k.hidden[0]
		k.listed, k.hidden = k.listed[1:], k.hidden[1:]
	}
	return []netlink.Message{{Data: reply}}, os.WriteFile(k.counter, fmt.Appendln(nil, k.port), 0o600)
}

func TestPortCountersTellWrapsFromHiddenQPs(t *testing.T) {
	for name, tt := range map[string]struct {
		listed, hidden []uint64 // in the sample, and in the probe after it
		qp, port       uint64
	}{
		"slow":              {[]uint64{4000, 40}, []uint64{0, 0}, 4000, 5000},
		"six wraps":         {[]uint64{104e6, 1e6}, []uint64{0, 0}, 104e6, 130e6},
		"exactly two wraps": {[]uint64{1 << 25, 4e5}, []uint64{0, 0}, 1 << 25, 5 << 23},
		"hidden":            {[]uint64{1e6, 1e4}, []uint64{1e8, 1e6}, 1e6, 101_250_000},
		"a burst has ended": {[]uint64{1 << 25, 0}, []uint64{0, 0}, 0, 0},
	} {
		for _, counter := range []string{"counters/port_rcv_packets", "hw_counters/sent_pkts"} {
			counter = "sys/class/infiniband/rxe0/ports/1/" + counter
			root := writeFiles(t, map[string]string{counter: "0\n"})
			k := &busyKernel{kernel: newKernel(), counter: filepath.Join(root, counter), listed: tt.listed, hidden: tt.hidden}
			s := &Sampler{root: root, namer: new(Namer), dial: func() (conn, error) { return k, nil }}

			_, _ = s.Sample()
			got, err := s.Sample()
			if err != nil || got[0].ListedPackets() != tt.qp || got[0].PortPackets != tt.port || got[0].Uncounted || !k.askedDetails {
				t.Errorf("%s: got %+v, %v", name, got, err)
			}
		}
	}
}

func TestDriverWithoutAnyCounts(t *testing.T) {
	k := newKernel()
	k[cmdGetPairs] = table(attrPairs, qp(17, 20, 0, 0, stateReadyToSend))
	got, err := (&Sampler{root: machine(t), namer: new(Namer), dial: func() (conn, error) { return k, nil }}).Sample()
	if err != nil || !got[0].Uncounted {
		t.Errorf("got %+v, %v", got, err)
	}
}
