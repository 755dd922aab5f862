package snmp

import (
	"errors"
	"time"

	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

// readAll walks the device once.
func (d *device) readAll(w *walker, query session.Query) ([]yang.Row, error) {
	return readDevice(w, d.driver.env, query, func(rows []yang.Row) ([]yang.Row, error) { return d.readPorts(w, query, rows) })
}

// readPorts completes the ports among the rows, and adds their counters and rates.
func (d *device) readPorts(w *walker, query session.Query, rows []yang.Row) ([]yang.Row, error) {
	if !query.WantsPorts() {
		return rows, nil
	}

	// A logical interface would only repeat the troubles of the port under it.
	var ports []*yang.ComputePort
	for _, row := range rows {
		if port, ok := row.(*yang.ComputePort); ok && port.Kind != yang.PortKindLogical && port.Kind != yang.PortKindTunnel {
			ports = append(ports, port)
		}
	}
	if err := d.ports.ReadState(w, ports, time.Now()); err != nil || !query.WantsCounters() {
		return rows, err
	}

	apart := &lenient{walker: *w}
	counters, err := d.ports.ReadCounters(apart, ports, time.Now())
	w.waited = apart.waited
	return append(rows, counters...), err
}

// A lenient walker leaves out what follows a failure of the agent. One that fails on a
// counter so loses neither its neighbours nor the size of its requests.
type lenient struct{ walker }

func (l *lenient) Err() error {
	if errors.Is(l.err, errCrowded) {
		return l.err
	}
	return nil
}
