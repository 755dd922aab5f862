package netconf

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/northbound/internal/datastore"
)

// A session answers one client's requests, in order.
type session struct {
	server     *Server
	id         datastore.Session
	login      auth.Login
	user, host string
	began      time.Time
	hangUp     func()        // Closes the connection at once.
	ended      chan struct{} // Closed when the session holds nothing any more.

	framer   *wire.Framer
	sending  sync.Mutex // Keeps notifications out of the midst of a reply.
	requests *rate.Limiter

	// What an operation leaves to be done after its reply.
	closing      bool
	subscription *subscription
}

func (s *Server) newSession(login auth.Login, host string, channel io.ReadWriter, hangUp func()) *session {
	id := s.lastID.Add(1)
	if id == 0 {
		id = s.lastID.Add(1)
	}
	user, _ := login.Identity() // If it no longer holds, run ends the session.
	return &session{
		server: s, id: datastore.Session(id), login: login, user: user.Name, host: host, began: time.Now(),
		hangUp: hangUp, ended: make(chan struct{}),
		framer:   wire.NewFramer(channel, timeoutWriter{channel, hangUp}),
		requests: rate.NewLimiter(requestsPerSecond, 2*requestsPerSecond),
	}
}

// A timeoutWriter hangs up on a client that has stopped reading.
type timeoutWriter struct {
	to     io.Writer
	hangUp func()
}

func (w timeoutWriter) Write(p []byte) (int, error) {
	defer time.AfterFunc(writeTimeout, w.hangUp).Stop()
	return w.to.Write(p)
}

func formatID(id datastore.Session) string { return strconv.FormatUint(uint64(id), 10) }

// run serves the session to its end. deadline is a running timer that hangs up.
func (s *session) run(ctx context.Context, deadline *time.Timer) error {
	defer s.end()
	defer s.login.Watch(s.review)()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	hello := wire.Hello{Capabilities: s.server.library.capabilities, SessionID: formatID(s.id)}
	if _, err := s.framer.Greet(hello, maxHelloBytes); err != nil {
		return err
	}

	for !s.closing {
		if s.subscription == nil {
			deadline.Reset(s.server.IdleTimeout)
		}
		message, err := s.framer.Read(maxRequestBytes)
		deadline.Stop()
		if err != nil {
			return s.explainFraming(err)
		}

		// Notifications start only after the reply to the request for them.
		subscribed := s.subscription != nil
		err = s.send(s.answer(ctx, message))
		if !subscribed && s.subscription != nil {
			go s.subscription.run(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// review ends a session whose login no longer holds, and takes the lock from one
// whose user may no longer write.
func (s *session) review(user auth.Identity, err error) {
	if !user.Admin {
		s.server.Datastore.Unlock(s.id)
	}
	if err != nil {
		s.hangUp()
	}
}

func (s *session) end() {
	s.server.Datastore.Unlock(s.id)
	s.server.mu.Lock()
	delete(s.server.sessions, s.id)
	s.server.mu.Unlock()
	close(s.ended)
}

// explainFraming tells the client why its session ends, if it is there to hear.
func (s *session) explainFraming(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, wire.ErrTooBig):
		_ = s.send(s.refusal(nil, wire.Errorf(wire.RPCLayer, "too-big", "a request may have at most %d bytes; send less at once", maxRequestBytes)))
	case errors.Is(err, wire.ErrBadChunk):
		_ = s.send(s.refusal(nil, wire.Errorf(wire.RPCLayer, "malformed-message", "%v", err)))
	}
	return err
}

func (s *session) send(message datatree.Node) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.framer.Send(message)
}

// answer carries out a request, and returns its reply.
func (s *session) answer(ctx context.Context, message []byte) datatree.Node {
	rpc, err := wire.Parse(message)
	if err != nil {
		return s.refusal(rpc, err)
	}
	result, err := s.perform(ctx, rpc)
	if err != nil {
		return s.refusal(rpc, err)
	}
	return reply(rpc, result)
}

func (s *session) perform(ctx context.Context, rpc *wire.Element) (datatree.Node, error) {
	_, err := s.login.Identity()
	if err != nil { // The request was read before the connection was closed.
		s.closing = true
		return datatree.Node{}, wire.Errorf(wire.ProtocolLayer, "access-denied", "%v", err)
	}

	_, hasID := rpc.Attribute("message-id")
	switch {
	case !rpc.Is(wire.Base, "rpc"):
		err = unknown(wire.RPCLayer, rpc, wire.Base, "rpc")
	case !hasID:
		err = wire.Errorf(wire.RPCLayer, "missing-attribute", "rpc needs a message-id").With("bad-attribute", "message-id").With("bad-element", "rpc")
	case len(rpc.Children) == 0:
		err = wire.Errorf(wire.ProtocolLayer, "missing-element", "rpc needs an operation").With("bad-element", "rpc")
	case len(rpc.Children) > 1:
		err = wire.Errorf(wire.RPCLayer, "unknown-element", "rpc holds one operation").With("bad-element", rpc.Children[1].Name.Local)
	case !s.requests.Allow():
		err = wire.Errorf(wire.RPCLayer, "resource-denied", "a session may send %d requests a second; slow down", requestsPerSecond)
	default:
		return s.operate(ctx, rpc.Children[0])
	}
	return datatree.Node{}, err
}

func (s *session) refusal(rpc *wire.Element, err error) datatree.Node {
	failure := wire.AsError(err)
	if failure.Tag == "malformed-message" && !s.framer.Chunked {
		failure.Tag = "operation-failed" // Base 1.0 lacks that tag.
	}
	return reply(rpc, failure.Node())
}

// reply returns an rpc-reply with the attributes of its request, which may be nil,
// under their own prefixes (RFC 6241, 4.1).
func reply(rpc *wire.Element, content datatree.Node) datatree.Node {
	answer := datatree.Group("rpc-reply", content).In(wire.Base)
	if rpc == nil {
		return answer
	}

	prefixes := map[string]string{"": "", "http://www.w3.org/XML/1998/namespace": "xml:"} // By namespace.
	for _, a := range rpc.Attr {
		if _, known := prefixes[a.Value]; a.Name.Space == "xmlns" && !known && a.Name.Local != "xml" && a.Name.Local != "xmlns" {
			prefixes[a.Value] = a.Name.Local + ":"
			answer.Attributes = append(answer.Attributes, datatree.Attribute{Name: "xmlns:" + a.Name.Local, Value: a.Value})
		}
	}

	for _, a := range rpc.Attr {
		if prefix, declared := prefixes[a.Name.Space]; declared && !wire.IsDeclaration(a) {
			answer.Attributes = append(answer.Attributes, datatree.Attribute{Name: prefix + a.Name.Local, Value: a.Value})
		}
	}
	return answer
}
