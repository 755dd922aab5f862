package qpcache

import (
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/guest"
	"github.com/rackvane/rackvane/yang"
)

// BenchmarkRecordedTrace prints what swapping would save on a trace of a real
// program: ib_write_bw, going round 320 QPs at each end.
func BenchmarkRecordedTrace(b *testing.B) {
	if !guest.Enter(b, guest.Options{Commands: []string{"./cmd/rackvane"}}) {
		return
	}

	softRoCE(b)
	r := newRig(b)
	node := r.agent(r.servers(b.TempDir(), anyPort), rackvane.QPCache{})
	perftest(b.Context(), b, "target", "-q", "320")
	listening(b, ":18515", "netstat", "-ltn")
	perftest(b.Context(), b, "writer", "-q", "320", guestAddress)
	r.await(node.Client, "busy", func(nic *yang.QpCacheNic) bool { return nic.GetActiveQps() == 640 })

	b.Log(guest.Run(b, "rackvane", "qp", "record", "trace.csv", "--duration", "1m",
		"--server", node.gnmi, "--ca", r.tls.CA, "--cert", r.tls.Cert, "--key", r.tls.Key))
	b.Log(guest.Run(b, "rackvane", "qp", "replay", "trace.csv", "--capacity", "512"))
}
