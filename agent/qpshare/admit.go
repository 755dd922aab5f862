// Package qpshare is an application's side of queue-pair sharing.
//
// Before it makes a queue pair (QP), a task asks the rackvane agent with
// [Admit]. A small task may be told to use the QP of a bulk task to the same
// peer instead. A [Mux] at each end of that QP, or of any reliable ordered
// connection, then carries each task as a tagged [Stream], with small messages
// ahead of bulk data. A [Relay] lends the Mux to tasks in other processes, and
// the package verbs puts a Mux on a real QP.
//
// The package needs only the standard library.
package qpshare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
)

// A Class is the size class of a task's messages.
type Class string

// The size classes. On a shared QP, small messages have the higher priority.
const (
	Small Class = "small"
	Bulk  Class = "bulk"
)

// A Task describes the traffic for which an application wants a QP.
type Task struct {
	Peer    string `json:"peer"` // an address or a name, the same for all tasks to that host
	Service string `json:"service"`
	Class   Class  `json:"class"`
	NIC     string `json:"nic,omitempty"` // default: the host's first
	// QP is how other tasks find a bulk task's QP: the path of its [Relay], or a
	// name, which is offered only within the process. Without it the QP is not shared.
	QP string `json:"qp,omitempty"`
}

// An Action is what a task is to do.
type Action string

// The actions.
const (
	Create Action = "create" // make a QP
	Share  Action = "share"  // use a bulk task's
)

// A Placement is the agent's answer. Only Share sets the other fields.
type Placement struct {
	Action   Action `json:"action"`
	QP       string `json:"qp,omitempty"`       // as the bulk task gave it
	Tag      uint32 `json:"tag,omitempty"`      // never 0, which is the bulk task's own
	Priority string `json:"priority,omitempty"` // "high": open the stream as Small
}

// A Ticket holds a task's place until it is closed or the process ends.
type Ticket struct {
	conn    net.Conn
	answers chan Placement // the latest that has not been taken
	err     error          // why answers was closed
}

// Admit asks the agent that listens on a Unix socket where a task belongs. If
// that fails, an application can always make its own QP.
func Admit(ctx context.Context, socket string, task Task) (*Ticket, Placement, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, Placement{}, fmt.Errorf("qpshare: reach the agent: %w", err)
	}
	t := &Ticket{conn: conn, answers: make(chan Placement, 1)}
	go t.listen()

	// An agent that refuses the connection says why, which is the better error.
	_ = json.NewEncoder(conn).Encode(struct {
		Version int `json:"version"`
		Task
	}{1, task})
	placement, err := t.Next(ctx)
	if err != nil {
		_ = t.Close()
		return nil, Placement{}, err
	}
	return t, placement, nil
}

func (t *Ticket) listen() {
	defer close(t.answers)
	for in := json.NewDecoder(t.conn); ; {
		var answer struct {
			Placement
			Error string `json:"error"`
		}
		if err := in.Decode(&answer); err != nil {
			t.err = fmt.Errorf("qpshare: lost the agent: %w", err)
			return
		}

		if answer.Error != "" {
			t.err = errors.New("qpshare: the agent says: " + answer.Error)
			return
		}

		// Only the latest placement is kept.
		select {
		case <-t.answers:
		default:
		}
		t.answers <- answer.Placement
	}
}

// Next waits until the task is placed again, as it is when the bulk task whose
// QP it shares has ended. If the agent goes away, Next fails and the last
// placement stands; call Admit again to hear of changes.
func (t *Ticket) Next(ctx context.Context) (Placement, error) {
	select {
	case placement, ok := <-t.answers:
		if !ok {
			return Placement{}, t.err
		}
		return placement, nil
	case <-ctx.Done():
		return Placement{}, ctx.Err()
	}
}

// Report gives the number of a QP that the task made, so that the agent counts
// its packets towards the task's peer. QPs made through rdma_cm need no report.
func (t *Ticket) Report(qpNumber uint32) error {
	return json.NewEncoder(t.conn).Encode(map[string]uint32{"qp-number": qpNumber})
}

// Unreachable tells the agent that the task cannot use the QP of a placement.
// [Ticket.Next] then gives another.
func (t *Ticket) Unreachable(placement Placement) error {
	return json.NewEncoder(t.conn).Encode(map[string]uint32{"unreachable": placement.Tag})
}

// Close ends the task.
func (t *Ticket) Close() error { return t.conn.Close() }
