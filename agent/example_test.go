package agent_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
)

// An agent inside another program, which tells it how many GPUs are free.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	cfg := agent.Config{
		Common: rackvane.Common{
			StateDir: "state",
			TLS:      rackvane.TLS{Cert: "gpu01.pem", Key: "gpu01.key", CA: "ca.pem"},
			Users:    []rackvane.User{{Name: "collector", Role: "admin"}},
			GNMI:     rackvane.GNMI{Listen: ":9339"},
		},
		LLDP:    rackvane.LLDP{Interfaces: []string{"eth*"}},
		Compute: rackvane.Compute{Graphics: rackvane.Amount{Max: new(800)}},
	}
	node, err := agent.New(cfg)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("gNMI is at", node.Addr("gnmi"))

	ended := make(chan error)
	go func() { ended <- node.Run(ctx) }()

	// A job has taken three of the eight GPUs.
	cfg.Compute.Graphics.Remaining = new(500)
	if err := node.Reload(cfg); err != nil {
		log.Print(err)
	}

	if err := <-ended; err != nil {
		log.Print(err)
	}
}

func ExampleConfig_Validate() {
	cfg := agent.Config{LLDP: rackvane.LLDP{Mode: "loud", Hold: 1}}
	fmt.Println(cfg.Validate())
	// Output:
	// state-dir is not set; name a folder for what must outlive the process
	// lldp.mode is "loud"; use auto, native, lldpd or off
	// lldp.hold is 1; give a number from 2 to 100
}
