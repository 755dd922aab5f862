package qpshare_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/rackvane/rackvane/agent/qpshare"
)

// A heartbeat shares the connection of a checkpoint, and overtakes it.
func Example() {
	here, there := net.Pipe() // stands for a reliable QP
	sender, receiver := qpshare.NewMux(here), qpshare.NewMux(there)
	defer receiver.Close()
	defer sender.Close()

	checkpoint, _ := sender.Open(0, qpshare.Bulk, "checkpoint")
	go func() { _ = checkpoint.Send(make([]byte, 8<<20)) }()
	large, _ := receiver.Accept()

	heartbeat, _ := sender.Open(7, qpshare.Small, "heartbeat") // the tag comes from Admit
	_ = heartbeat.Send([]byte("alive"))
	small, _ := receiver.Accept()

	for _, stream := range []*qpshare.Stream{small, large} {
		message, _ := stream.Receive()
		fmt.Printf("tag %d, %s: %d bytes\n", stream.Tag(), stream.Name(), len(message))
	}
	// Output:
	// tag 7, heartbeat: 5 bytes
	// tag 0, checkpoint: 8388608 bytes
}

// A small task asks where it belongs, and moves when it is told to.
func ExampleAdmit() {
	ctx := context.Background()
	task := qpshare.Task{Peer: "192.0.2.7", Service: "heartbeat", Class: qpshare.Small}
	ticket, placement, err := qpshare.Admit(ctx, "/run/rackvane/qp.sock", task)
	if err != nil {
		log.Print("making a QP of our own: ", err)
		return
	}
	defer ticket.Close()
	for ; err == nil; placement, err = ticket.Next(ctx) {
		if placement.Action == qpshare.Share {
			fmt.Println("open a stream with tag", placement.Tag, "on the Mux of", placement.QP)
		} else {
			fmt.Println("make a QP")
		}
	}
}
