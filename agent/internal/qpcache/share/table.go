// Package share admits tasks to queue pairs, so that small tasks use the QP of
// a bulk task to the same peer.
package share

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/agent/internal/localsock"
	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	maxName = 255
	// maxSharers leaves one of a Mux's streams for the bulk task.
	maxSharers = qpshare.MaxStreams - 1
)

// Rules are the part of the policy that admission depends on.
type Rules struct {
	// Protected are patterns, as for path.Match, of services that need a QP to themselves.
	Protected []string
	// NICs are the host's, the default first. A host without any shares all the same.
	NICs []NIC
}

// A NIC shares unless a driver swaps its contexts.
type NIC struct {
	Name    string
	Sharing bool
}

func (r Rules) protects(service string) bool {
	return slices.ContainsFunc(r.Protected, func(pattern string) bool {
		matched, _ := path.Match(pattern, service)
		return matched || pattern == service
	})
}

func (r Rules) nic(name string) (NIC, bool) {
	for _, nic := range r.NICs {
		if nic.Name == name || name == "" {
			return nic, true
		}
	}
	return NIC{Name: name, Sharing: true}, len(r.NICs) == 0
}

// A route is what tasks must have in common to share. One user's messages are
// never sent through another's process.
type route struct {
	nic, peer string
	user      uint32
}

type task struct {
	qpshare.Task
	process     localsock.Process
	route       route
	offer       offer
	sharers     []*task // those that use its QP
	unreachable []*task // bulk tasks that it has passed over
	answered    bool
	numbers     []uint32
	notify      func(offer)
}

// An offer is where the table puts a task.
type offer struct {
	qpshare.Placement
	carrier *task // the bulk task whose QP it uses
}

// Counters count a NIC's admissions since the agent started.
type Counters struct {
	Admitted    uint64
	Refused     uint64 // a new QP, and told to share
	PlacedAgain uint64
}

// A table is the sharing policy. It does no I/O.
type table struct {
	rules    Rules
	tasks    map[*task]struct{}
	carriers map[route][]*task
	counters map[string]Counters
	lastTag  uint32
}

// newTable hands out tags after the one given. Tasks outlive the agent, so a
// random start keeps new tags clear of those that are still in use.
func newTable(lastTag uint32) *table {
	return &table{tasks: map[*task]struct{}{}, carriers: map[route][]*task{}, counters: map[string]Counters{}, lastTag: lastTag}
}

func validate(request qpshare.Task) error {
	switch {
	case request.Peer == "" || request.Service == "":
		return errors.New("a task needs a peer and a service")
	case request.Class != qpshare.Small && request.Class != qpshare.Bulk:
		return fmt.Errorf("class %.40q is neither small nor bulk", request.Class)
	}

	for _, name := range []string{request.Peer, request.Service, request.NIC, request.QP} {
		if len(name) > maxName || text.Clean(name) != name {
			return fmt.Errorf("%.40q is not one line of at most %d bytes", name, maxName)
		}
	}
	return nil
}

// canonicalPeer gives the spellings of one address, or one host name, one form.
func canonicalPeer(peer string) string {
	if address, err := netip.ParseAddr(peer); err == nil {
		return address.Unmap().String()
	}
	return strings.ToLower(peer)
}

// admit places a task, and calls notify now and whenever it is placed again.
func (t *table) admit(request qpshare.Task, process localsock.Process, notify func(offer)) (*task, error) {
	if err := validate(request); err != nil {
		return nil, err
	}

	nic, ok := t.rules.nic(request.NIC)
	if !ok {
		return nil, fmt.Errorf("this host has no RDMA NIC %q", request.NIC)
	}
	if len(t.rules.NICs) == 0 {
		nic.Name = ""
	}

	k := &task{
		Task: request, process: process, notify: notify,
		route: route{nic: nic.Name, peer: canonicalPeer(request.Peer), user: process.User},
	}
	t.tasks[k] = struct{}{}
	if k.Class == qpshare.Bulk && k.QP != "" {
		t.carriers[k.route] = append(t.carriers[k.route], k)
	}
	t.place(k)
	return k, nil
}

// told counts an offer that went to its task.
func (t *table) told(k *task, o offer) {
	counters := t.counters[k.route.nic]
	if k.answered {
		counters.PlacedAgain++
	} else {
		counters.Admitted++
		if o.carrier != nil {
			counters.Refused++
		}
	}
	k.answered, t.counters[k.route.nic] = true, counters
}

// place finds a task its place, or a new one.
func (t *table) place(k *task) {
	k.leaveCarrier()
	if carrier := t.carrierFor(k); carrier != nil {
		t.lastTag = max(t.lastTag+1, 1)
		carrier.sharers = append(carrier.sharers, k)
		k.offer = offer{carrier: carrier, Placement: qpshare.Placement{Action: qpshare.Share, QP: carrier.QP, Tag: t.lastTag, Priority: "high"}}
	}
	k.notify(k.offer)
}

// passOver places a task again that cannot reach the QP on which it has a tag,
// unless it has moved or ended since.
func (t *table) passOver(k *task, tag uint32) {
	if k.offer.carrier != nil && k.offer.Tag == tag {
		k.unreachable = append(k.unreachable, k.offer.carrier)
		t.place(k)
	}
}

// carrierFor returns the least shared QP that k may use, or nil.
func (t *table) carrierFor(k *task) (best *task) {
	if nic, _ := t.rules.nic(k.route.nic); !nic.Sharing || k.Class != qpshare.Small || t.rules.protects(k.Service) {
		return nil
	}
	for _, c := range t.carriers[k.route] {
		inReach := (sameProcess(k.process, c.process) || isAddress(c.QP)) && !slices.Contains(k.unreachable, c)
		if inReach && len(c.sharers) < maxSharers && (best == nil || len(c.sharers) < len(best.sharers)) && !t.rules.protects(c.Service) {
			best = c
		}
	}
	return best
}

func (k *task) leaveCarrier() {
	if c := k.offer.carrier; c != nil {
		c.sharers = without(c.sharers, k)
	}
	k.offer = offer{Placement: qpshare.Placement{Action: qpshare.Create}}
}

func without(tasks []*task, k *task) []*task {
	return slices.DeleteFunc(tasks, func(other *task) bool { return other == k })
}

func (t *table) end(k *task) {
	delete(t.tasks, k)
	k.leaveCarrier()
	t.carriers[k.route] = without(t.carriers[k.route], k)
	if len(t.carriers[k.route]) == 0 {
		delete(t.carriers, k.route)
	}
	for len(k.sharers) > 0 {
		t.place(k.sharers[0])
	}
}

// setRules parts tasks that have become protected. A change of mode moves nobody.
func (t *table) setRules(rules Rules) {
	same := slices.Equal(rules.Protected, t.rules.Protected)
	t.rules = rules
	if same {
		return
	}
	for k := range t.tasks {
		if c := k.offer.carrier; c != nil && (rules.protects(k.Service) || rules.protects(c.Service)) {
			t.place(k)
		}
	}
}

// Status is the state of sharing on one NIC.
type Status struct {
	Counters
	Peers  map[string]Peer
	PeerOf map[uint32]string // by the QP numbers that tasks reported
}

// Peer counts the tasks to one peer.
type Peer struct {
	Bulk, Small int
	Sharing     int // small tasks that have no QP of their own
}

func (t *table) status(nic string) Status {
	s := Status{Counters: t.counters[nic], Peers: map[string]Peer{}, PeerOf: map[uint32]string{}}
	for k := range t.tasks {
		if k.route.nic != nic {
			continue
		}

		peer := s.Peers[k.route.peer]
		if k.Class == qpshare.Bulk {
			peer.Bulk++
		} else {
			peer.Small++
		}
		if k.offer.carrier != nil {
			peer.Sharing++
		}
		s.Peers[k.route.peer] = peer

		for _, number := range k.numbers {
			s.PeerOf[number] = k.route.peer
		}
	}
	return s
}
