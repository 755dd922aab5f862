package southbound

import (
	"fmt"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/southbound/internal/snmp"
)

// ValidatePolling returns every fault in the settings of polls and traps.
func ValidatePolling(interval time.Duration, poller rackvane.Poller) error {
	var found faults.List
	if interval < 0 {
		found.Addf("poll-interval is negative; give a duration such as 30s")
	}
	found.Add(snmp.Validate(poller))
	return found.Err()
}

// ValidateTargets returns a fault for each target that a Supervisor with a state
// folder would refuse. It dials none.
func ValidateTargets(targets ...rackvane.Target) error {
	protocols, err := newDrivers(Config{StateDir: "."}) // Only a connection uses the folder.
	if err != nil {
		return err
	}

	var found faults.List
	listed := make(map[string]bool, len(targets))
	for _, target := range targets {
		target = Addressed(target)
		if listed[target.Address] {
			found.Add(listedTwice(target))
			continue
		}
		listed[target.Address] = true
		found.Add(protocols.check(target))
	}
	return found.Err()
}

func listedTwice(target rackvane.Target) error {
	return fmt.Errorf("target %s is listed twice; keep one", target.Address)
}

func (d *drivers) check(target rackvane.Target) error {
	target, err := resolve(target)
	if err != nil {
		return err
	}
	opened, err := d.open(target)
	if err != nil {
		return err
	}
	return opened.Close()
}
