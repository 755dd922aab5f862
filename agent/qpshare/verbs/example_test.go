//go:build verbs && linux

package verbs_test

import (
	"context"
	"encoding/json"
	"log"

	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/agent/qpshare/verbs"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

// A bulk task writes a checkpoint, and lends its QP to small tasks meanwhile.
func Example() {
	ctx := context.Background()
	conn := must(verbs.Dial(ctx, "192.0.2.7:7471", verbs.Options{}))
	defer conn.Close()

	relay := must(qpshare.NewRelay(conn.Mux, "/run/user/1000/train-0.sock"))
	defer relay.Close()
	task := qpshare.Task{Peer: "192.0.2.7", Service: "train", Class: qpshare.Bulk, QP: relay.Path()}
	if ticket, _, err := qpshare.Admit(ctx, "/run/rackvane/qp.sock", task); err == nil {
		defer ticket.Close()
	}

	// The peer has exposed a region, and sends its target.
	control := must(conn.Open(0, qpshare.Small, "train"))
	var target verbs.Target
	if err := json.Unmarshal(must(control.Receive()), &target); err != nil {
		log.Panic(err)
	}

	checkpoint := make([]byte, 64<<20)
	defer must(conn.Register(checkpoint)).Close()
	if err := conn.Write(checkpoint, target); err != nil {
		log.Panic(err)
	}
	_ = control.Send([]byte("written"))
}
