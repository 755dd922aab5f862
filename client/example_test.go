package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

// connect reaches the controller of 'rackvane demo --healthy --state-dir demo', whose address is in demo/client.yaml.
func connect() *client.Client {
	c, err := client.New(client.Config{
		Server: os.Getenv("RACKVANE_SERVER"),
		CA:     "demo/pki/ca.pem",
		Cert:   "demo/pki/admin.pem",
		Key:    "demo/pki/admin.key",
	})
	if err != nil {
		log.Fatal(err)
	}
	return c
}

func ExampleAsk() {
	c := connect()
	defer c.Close()

	impact, err := client.Ask(context.Background(), c, api.Impact{Node: "east-leaf4"})
	if err != nil {
		fmt.Println(err)
		return
	}

	for _, node := range impact.Degraded {
		fmt.Println(node.Name, "would lose a rail")
	}
	// Output:
	// gpu03 would lose a rail
	// gpu04 would lose a rail
}

func ExampleAsk_noRoom() {
	c := connect()
	defer c.Close()

	placed, err := client.Ask(context.Background(), c, api.Place{GPUs: 1000})
	switch {
	case errors.Is(err, api.ErrNoRoom):
		fmt.Println("the job must wait")
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Println(placed.Reason)
	}
	// Output: the job must wait
}

func ExampleWatch() {
	c := connect()
	defer c.Close()

	for health, err := range client.Watch(context.Background(), c, api.CheckHealth{}) {
		if err != nil {
			log.Print(err)
			continue // Watch connects again.
		}

		for _, f := range health.Findings {
			log.Print(f.Subject, ": ", f.Reason)
		}
		if health.Status == api.StatusOK {
			fmt.Println("all", health.Counts["nodes"], "nodes are well")
			break
		}
	}
	// Output: all 19 nodes are well
}

func ExampleClient_Allocate() {
	c := connect()
	defer c.Close()
	ctx, wait := context.Background(), client.Wait{Timeout: time.Minute}

	granted, err := c.Allocate(ctx, api.PoolAllocate{ID: "job1", Host: "gpu01", Kind: "memory", Count: 2}, wait)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(granted.Summary)

	released, err := c.Release(ctx, api.PoolRelease{ID: "job1"}, wait)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(released.Summary)
	// Output:
	// Request job1: 2 of 2 active on gpu01
	// Request job1 is released
}
