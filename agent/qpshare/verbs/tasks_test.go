//go:build verbs && linux

package verbs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/agent/qpshare/verbs"
)

// The tests need a machine of their own, which testbed/qpcache boots. It gives
// them the address of an RDMA device, and an agent that protects lock-*.
var host, admission = os.Getenv("TEST_RDMA_HOST"), os.Getenv("TEST_ADMISSION_SOCKET")

// TestMain doubles as the applications, which print a line for each thing that
// has worked, and run until they are killed.
func TestMain(m *testing.M) {
	if host == "" {
		fmt.Println("skipped: these tests run in a guest, by go test ./testbed/qpcache")
		return
	}

	switch args := os.Args[1:]; os.Getenv("TEST_TASK") {
	case "bulk":
		bulkTask(args[0], args[1])
	case "small":
		smallTask(args[0], args[1])
	case "answer":
		answeringTasks(args[0], args[1:])
	default:
		m.Run()
	}
}

func check(err error) { must(0, err) }

func noise(seed string, size int) []byte {
	var key [32]byte
	copy(key[:], seed)
	b := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(b)
	return b
}

// A messenger is a stream, relayed or not.
type messenger interface {
	Send([]byte) error
	Receive() ([]byte, error)
}

func digest(name string, data []byte) []byte {
	return fmt.Appendf(nil, "%s got %d bytes, CRC %08x", name, len(data), crc32.ChecksumIEEE(data))
}

func expect(from messenger, want []byte) {
	if got := must(from.Receive()); !bytes.Equal(got, want) {
		log.Panicf("got %.60q, want %.60q", got, want)
	}
}

const bulkSize = 1<<20 + 17

// bulkTask writes to its peer without pause, each time from another offset.
func bulkTask(address, relayPath string) {
	conn := must(verbs.Dial(context.Background(), address, verbs.Options{}))
	relay := must(qpshare.NewRelay(conn.Mux, relayPath))
	ticket, placement, err := qpshare.Admit(context.Background(), admission, qpshare.Task{Peer: host, Service: "train", Class: qpshare.Bulk, QP: relay.Path()})
	check(err)
	defer ticket.Close()

	const offsets = 100
	data := noise("train", bulkSize+offsets)
	must(conn.Register(data))
	control := must(conn.Open(0, qpshare.Small, "train"))
	target := receiveTarget(control)

	for round := 0; ; round++ {
		part := data[round%offsets:][:bulkSize]
		check(conn.Write(part, target))
		check(control.Send(nil))
		expect(control, digest("train", part))
		if round == 1 {
			fmt.Println(placement.Action)
		}
	}
}

func receiveTarget(control messenger) (target verbs.Target) {
	check(json.Unmarshal(must(control.Receive()), &target))
	return target
}

// answerBulk says what is in its memory, whenever it is asked.
func answerBulk(conn *verbs.Conn, control messenger, size int) {
	memory := make([]byte, size)
	region := must(conn.Expose(memory))
	defer region.Close()

	err := control.Send(must(json.Marshal(region.Target())))
	for err == nil {
		if _, err = control.Receive(); err == nil {
			err = control.Send(digest("train", memory))
		}
	}
}

// smallTask follows its placements, and tries each one out.
func smallTask(address, service string) {
	ctx := context.Background()
	ticket, placement, err := qpshare.Admit(ctx, admission, qpshare.Task{Peer: host, Service: service, Class: qpshare.Small})
	for check(err); ; placement = must(ticket.Next(ctx)) {
		var stream messenger
		if placement.Action == qpshare.Share {
			stream = must(qpshare.DialRelay(ctx, placement, service))
		} else {
			stream = must(must(verbs.Dial(ctx, address, verbs.Options{})).Open(0, qpshare.Small, service))
		}

		for _, size := range []int{0, 64, 8<<10 + 1, 40_000} {
			message := noise(service+strconv.Itoa(size), size)
			check(stream.Send(message))
			expect(stream, digest(service, message))
		}
		fmt.Println(placement.Action)
	}
}

// answerSmall says who it is and what it got.
func answerSmall(name string, stream messenger) {
	for {
		message, err := stream.Receive()
		if err != nil || stream.Send(digest(name, message)) != nil {
			return
		}
	}
}

// answeringTasks are the small tasks' far ends.
func answeringTasks(relayPath string, names []string) {
	var tasks sync.WaitGroup
	for _, name := range names {
		tasks.Go(func() { answerSmall(name, must(qpshare.AcceptRelay(context.Background(), relayPath, name))) })
	}
	tasks.Wait()
}
