// Package snmp is a read-only SNMP agent, for v2c and for v3 with USM.
package snmp

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
)

const (
	// maxVarbinds is the most names in a request. gosnmp reads the number of
	// non-repeaters into one octet.
	maxVarbinds = 255
	// maxOutput paces responses, in octets a second. Faster requests wait in the
	// socket's buffer, so a walk is slowed and loses nothing.
	maxOutput = 32 << 20
)

// A Server answers requests from a store's own tree.
type Server struct {
	receiver *snmpwire.Receiver
	tree     objects.Tree
	store    *mib.Store
	log      *slog.Logger

	ranges   []objects.Range
	response response
	output   *rate.Limiter
	warnings rate.Sometimes
}

// NewServer returns a Server for the given objects and its own statistics. It
// admits nobody until SetCredentials.
func NewServer(engine snmpwire.Engine, store *mib.Store, served []objects.Object, log *slog.Logger) *Server {
	receiver := snmpwire.NewReceiver(engine, snmpwire.Requests)
	return &Server{
		receiver: receiver,
		tree:     objects.NewTree(served, engineObjects(engine, receiver)),
		store:    store,
		log:      log,
		output:   rate.NewLimiter(maxOutput, maxOutput/8),
		warnings: rate.Sometimes{First: 3, Interval: time.Minute},
	}
}

// SetCredentials replaces the community and the users, also while s runs.
func (s *Server) SetCredentials(community string, users []rackvane.SNMPUser) error {
	return s.receiver.SetCredentials([]string{community}, users)
}

// Serve answers requests until ctx ends, and closes the socket.
func (s *Server) Serve(ctx context.Context, socket *snmpwire.Socket) error {
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	for {
		datagram, peer, err := socket.Read()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading SNMP requests: %w", err)
		}

		reply, err := s.handle(datagram)
		s.warn(peer, err)
		if reply != nil && s.output.WaitN(ctx, len(reply)) == nil {
			s.warn(peer, socket.Reply(reply))
		}
	}
}

// warn logs a sample of what went wrong. Discovery is no fault.
func (s *Server) warn(peer netip.AddrPort, err error) {
	if err != nil && err != snmpwire.UnknownEngineIDs { //nolint:errorlint // never wrapped
		s.warnings.Do(func() { s.log.Warn("SNMP request not served", "from", peer, "reason", err) })
	}
}

// handle returns what to send back, if anything, which is valid until the next
// call. A refused request has an error, and may have a report too.
func (s *Server) handle(datagram []byte) ([]byte, error) {
	request, report, err := s.receiver.Receive(datagram)
	if err != nil {
		return report, err
	}

	names, err := request.Names()
	if err != nil || slices.ContainsFunc(names, unencodable) {
		s.receiver.Add(snmpwire.InASNParseErrs)
		return nil, snmpwire.InASNParseErrs
	}

	s.response.reset(request)
	if len(names) > maxVarbinds {
		return s.response.encode(gosnmp.TooBig), nil
	}

	s.ranges = s.ranges[:0]
	for _, name := range names {
		s.ranges = append(s.ranges, objects.Range{Start: name})
	}
	return s.response.encode(s.answer(request, s.ranges)), nil
}

// unencodable reports whether BER cannot join the name's first two arcs in one.
func unencodable(name snmpwire.OID) bool {
	return len(name) < 2 || name[0] > 2 || name[0] < 2 && name[1] >= 40 || name[1] >= 1<<32-80
}

// answer fills the response (RFC 3416, 4.2) and returns its status.
func (s *Server) answer(request *snmpwire.Message, ranges []objects.Range) gosnmp.SNMPError {
	view := objects.View{Tree: s.tree, Snapshot: s.store.Snapshot(mib.Self)}
	switch request.PDUType {
	case gosnmp.GetRequest:
		for _, r := range ranges {
			if !s.response.add(r.Start, view.Get(r.Start)) {
				return gosnmp.TooBig
			}
		}
	case gosnmp.GetNextRequest:
		for name, value := range view.Bulk(ranges, len(ranges), 0) {
			if !s.response.add(name, value) {
				return gosnmp.TooBig
			}
		}
	case gosnmp.GetBulkRequest:
		for name, value := range view.Bulk(ranges, int(request.NonRepeaters), int(request.MaxRepetitions)) {
			if s.response.add(name, value) {
				continue
			}
			if s.response.empty() {
				return gosnmp.TooBig // or a walk would ask the same for ever
			}
			break
		}
	default:
		return s.refuseSet(request, ranges)
	}
	return gosnmp.NoError
}

// refuseSet answers as an agent does whose write view is empty.
func (s *Server) refuseSet(request *snmpwire.Message, ranges []objects.Range) gosnmp.SNMPError {
	if len(ranges) == 0 {
		return gosnmp.NoError
	}

	if request.Version == gosnmp.Version2c {
		s.receiver.Add(snmpwire.InBadCommunityUses)
	}
	for i, r := range ranges {
		if !s.response.add(r.Start, snmpwire.ValueOf(request.Variables[i])) {
			return gosnmp.TooBig
		}
	}
	return gosnmp.NoAccess
}

// engineObjects returns the snmp, snmpEngine, snmpMPDStats and usmStats groups.
func engineObjects(engine snmpwire.Engine, receiver *snmpwire.Receiver) []objects.Object {
	group := snmpwire.OID{1, 3, 6, 1, 6, 3, 10, 2, 1}
	all := []objects.Object{
		objects.Constant(snmpwire.OID{1, 3, 6, 1, 2, 1, 11, 30}, snmpwire.Integer(2)), // snmpEnableAuthenTraps: disabled
		objects.Constant(group.Child(1), snmpwire.Octets(engine.ID)),
		objects.Constant(group.Child(2), snmpwire.Integer(int32(engine.Boots))),
		objects.Scalar(group.Child(3), func(*mib.Snapshot) snmpwire.Value { return snmpwire.Integer(int32(engine.Time())) }),
		objects.Constant(group.Child(4), snmpwire.Integer(snmpwire.MaxMessage)),
	}

	for counter := range snmpwire.NumCounters {
		all = append(all, objects.Scalar(counter.OID(), func(*mib.Snapshot) snmpwire.Value {
			return snmpwire.Counter32(uint64(receiver.Count(counter)))
		}))
	}
	return all
}
