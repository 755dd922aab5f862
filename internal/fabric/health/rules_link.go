package health

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The rules of this file judge links that are there.

const (
	// flapChanges is three flaps. Plugging a cable in again is one, and so is a boot or two.
	flapChanges = 6
	// risingErrors is more than a sound link has by chance.
	risingErrors = 10

	// Lossless Ethernet pauses now and then. These are much more than that.
	pausedPercent = 5
	pauseFrames   = 500
	// pausePolls makes sure that a mean over one poll, of a single burst, does not count.
	pausePolls = 2

	// headerBytes is the most that devices count into their MTUs beside the payload.
	headerBytes = 64
)

var windowText = fmt.Sprintf("%d minutes", portrate.Window/time.Minute)

func slowLink(_ *World, c *Cable) *Finding {
	if isLost(c) {
		return nil
	}

	// What is usual at either of its own switches is by design.
	var usual, ofAnyKin uint32
	for _, group := range c.cohorts {
		switch {
		case group == nil || group.usual == 0:
		case group.key.kin == anyKin:
			ofAnyKin = group.usual
		case group.usual > c.speed:
			usual = group.usual
		case group.key.at != nil:
			return nil
		}
	}

	if usual == 0 && ofAnyKin > c.speed && c.cohorts[0].usual == 0 {
		usual = ofAnyKin
	}
	if usual == 0 {
		return nil
	}
	return c.finding("it runs at %s%s, slower than the %s of its peers", speedText(c.speed), c.widthText(), speedText(usual))
}

func mtuMismatch(_ *World, c *Cable) *Finding {
	host, leaf := c.sockets()
	if isLost(c) || !c.carriesWork() || !host.isHost() || leaf.isHost() {
		return nil
	}

	// A dead end that tells no compute may be a switch of another make.
	allowed := leaf.row().GetMtu()
	if allowed > 0 && !compute.TellsOfCompute(host.Node.row) {
		allowed += headerBytes
	}

	if allowed == 0 || host.row().GetMtu() <= allowed {
		return nil
	}
	return c.finding("the host's MTU is %d, above the switch's %d", host.row().GetMtu(), leaf.row().GetMtu())
}

// onPort returns a finding of a port's cable or, if it has none, of the port. So what
// both ends count is one finding. The evidence follows the name of the port that counted.
func onPort(t *Target, rates *yang.ComputePortRates, format string, args ...any) *Finding {
	port := mib.Numbered[*yang.ComputePort](t.tree, rates.GetIndex())
	if t.node == nil || !isPhysical(port) {
		return nil // An aggregate counts again what its members do.
	}

	name := cmp.Or(port.GetName(), rates.GetName(), fmt.Sprint(rates.GetIndex()))
	evidence := t.end(name).String() + " " + fmt.Sprintf(format, args...)
	if c := t.node.cableAt(name); c != nil {
		return c.finding("%s", evidence)
	}
	return aboutPort(t.end(name), "%s", evidence)
}

func flapping(_ *World, t *Target, rates *yang.ComputePortRates) *Finding {
	if rates.GetCarrierChanges() < flapChanges {
		return nil
	}
	return onPort(t, rates, "flaps: it has lost carrier %d times in %s", rates.GetCarrierChanges()/2, windowText)
}

func errorsRising(_ *World, t *Target, rates *yang.ComputePortRates) *Finding {
	if rates.GetErrors() < risingErrors {
		return nil
	}
	return onPort(t, rates, "has counted %d errors in %s", rates.GetErrors(), windowText)
}

func saturatedCounter(_ *World, t *Target, rates *yang.ComputePortRates) *Finding {
	if rates.GetSaturated() == "" {
		return nil
	}
	return onPort(t, rates, "counts no more of %s", rates.GetSaturated())
}

func sustainedPause(w *World, t *Target, rates *yang.ComputePortRates) (f *Finding) {
	switch {
	case rates.GetPaused() >= pausedPercent:
		f = onPort(t, rates, "is paused for %d%% of the time", rates.GetPaused())
	case rates.Paused == nil && rates.GetInPauses() >= pauseFrames:
		f = onPort(t, rates, "receives %d pause frames a second", rates.GetInPauses())
	case rates.GetOutPauses() >= pauseFrames:
		f = onPort(t, rates, "sends %d pause frames a second", rates.GetOutPauses())
	}

	if f != nil {
		f.Wait = pausePolls * w.Poll
	}
	return f
}
