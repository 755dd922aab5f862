package collector_test

import (
	"context"
	"log"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
)

// A collector that reads an agent and a switch, and serves the page on loopback.
func Example() {
	domain, err := collector.New(collector.Config{
		Common: rackvane.Common{
			StateDir: "state",
			TLS:      rackvane.TLS{Cert: "collector.pem", Key: "collector.key", CA: "ca.pem"},
			HTTP:     rackvane.HTTP{Listen: "127.0.0.1:8080"},
		},
		Domain: "east",
		Targets: []rackvane.Target{
			{Address: "gpu01.example.net:9339"},
			{Address: "leaf1.example.net:161", Protocol: "snmp", Community: "lab"},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	if err := domain.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
