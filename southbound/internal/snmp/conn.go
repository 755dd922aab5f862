package snmp

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

var (
	errSilent  = errors.New("no answer")
	errRefused = errors.New("nothing listens on that UDP port; check the address, and that the SNMP agent runs")
)

// A dialer reaches devices with one credential.
type dialer struct {
	login   credential
	timeout time.Duration
	retries int
}

func (d dialer) totalTimeout() time.Duration { return time.Duration(1+d.retries) * d.timeout }

// A route is the way to a device that has answered.
type route struct {
	peer netip.AddrPort
	// elsewhere says that its answers come from another address or port.
	elsewhere bool
}

// probe finds out whether a device answers at all, by which route, and how soon. It
// costs a socket but neither a worker nor gosnmp's 64 KiB buffer, so any number of
// dead devices can be waited for at once.
//
// Only a connected socket learns that nothing listens, so the first try has one,
// unless the device is known to answer from elsewhere.
func (d dialer) probe(ctx context.Context, address string, last route) (route, time.Duration, error) {
	request, err := d.probeRequest().MarshalMsg()
	if err != nil {
		return route{}, 0, err
	}
	connected, err := (&net.Dialer{Timeout: d.totalTimeout()}).DialContext(ctx, "udp", address)
	if err != nil {
		return route{}, 0, err
	}
	defer connected.Close()

	began, patience := time.Now(), d.totalTimeout()
	found := route{peer: connected.RemoteAddr().(*net.UDPAddr).AddrPort()}
	tries := max(1+d.retries, 2)
	each := patience / time.Duration(tries)
	if !last.elsewhere {
		if err := exchange(ctx, connected, request, 1, each); !errors.Is(err, errSilent) {
			return found, time.Since(began), err
		}
		tries--
	}

	open, err := reopen(connected)
	if err != nil {
		return route{}, 0, err
	}
	defer open.Close()
	if err := exchange(ctx, open, request, tries, each); !errors.Is(err, errSilent) {
		found.elsewhere = open.elsewhere
		return found, time.Since(began), err
	}

	cause := "the community is wrong (an agent then stays silent), or the device is down or filtered"
	if d.login.community == "" {
		cause = "the device is down or filtered, or has SNMPv3 off"
	}
	return route{}, 0, fmt.Errorf("%w in %v: %s", errSilent, patience, cause)
}

// exchange sends a datagram until the socket gives one in return.
func exchange(ctx context.Context, socket net.Conn, datagram []byte, tries int, timeout time.Duration) error {
	defer context.AfterFunc(ctx, func() { socket.Close() })()

	answer := make([]byte, 512) // The answer to a probe holds one short value.
	for range tries {
		_, err := socket.Write(datagram)
		if err == nil {
			err = socket.SetReadDeadline(time.Now().Add(timeout))
		}
		if err == nil {
			_, err = socket.Read(answer)
		}

		if errors.Is(err, syscall.ECONNREFUSED) {
			return errRefused
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return errSilent
}

// probeRequest returns the cheapest request that an agent must answer: a Get in v2c,
// and engine discovery in v3 (RFC 3414, 4).
func (d dialer) probeRequest() *gosnmp.SnmpPacket {
	id := uint32(rand.Int32())
	if d.login.community != "" {
		return &gosnmp.SnmpPacket{
			Version: gosnmp.Version2c, Community: d.login.community, PDUType: gosnmp.GetRequest, RequestID: id,
			Variables: []gosnmp.SnmpPDU{{Name: snmpwire.SysUpTime.String(), Type: gosnmp.Null}},
		}
	}
	return &gosnmp.SnmpPacket{
		Version: gosnmp.Version3, MsgID: id, MsgFlags: gosnmp.Reportable, PDUType: gosnmp.GetRequest, RequestID: id,
		SecurityModel: gosnmp.UserSecurityModel, SecurityParameters: &gosnmp.UsmSecurityParameters{},
	}
}

// A conn is gosnmp's client, for the length of one poll.
type conn struct {
	dialer
	client   *gosnmp.GoSNMP
	socket   *recorder
	unwatch  func() bool
	answered bool
}

// A recorder keeps the last datagram. gosnmp drops the report in which an agent
// says why it refused a v3 user, since that cannot be authenticated.
type recorder struct {
	net.Conn
	last []byte
}

func (r *recorder) Read(buffer []byte) (int, error) {
	n, err := r.Conn.Read(buffer)
	if err == nil {
		r.last = buffer[:n]
	}
	return n, err
}

func (d dialer) dial(ctx context.Context, to route) (*conn, error) {
	client := &gosnmp.GoSNMP{
		Context: ctx, Target: to.peer.Addr().Unmap().String(), Port: to.peer.Port(), Timeout: d.timeout, Retries: d.retries,
		Version: gosnmp.Version2c, Community: d.login.community,
	}
	if d.login.community == "" {
		snmpwire.User(d.login.user).Configure(client)
	}

	if err := client.Connect(); err != nil {
		return nil, err
	}
	socket := &recorder{Conn: client.Conn}
	if to.elsewhere {
		open, err := reopen(client.Conn)
		if err != nil {
			return nil, err
		}
		socket.Conn = open
	}

	client.Conn = socket
	return &conn{dialer: d, client: client, socket: socket, unwatch: context.AfterFunc(ctx, func() { socket.Close() })}, nil
}

func (c *conn) close() {
	c.unwatch()
	c.socket.Close()
}

// getBulk returns the values that follow a name. The error is a statusError if
// the agent gave one, and errSilent if it fell silent.
func (c *conn) getBulk(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, error) {
	c.socket.last = nil
	return c.values(c.client.GetBulk([]string{after.String()}, 0, uint32(repetitions)))
}

// getNext is getBulk for an agent that lacks it, and returns one value.
func (c *conn) getNext(after snmpwire.OID, _ int) ([]snmpwire.Varbind, error) {
	c.socket.last = nil
	values, err := c.values(c.client.GetNext([]string{after.String()}))
	if errors.Is(err, statusError(gosnmp.NoSuchName)) { // As SNMPv1 ends a walk.
		return []snmpwire.Varbind{{Name: after, Value: snmpwire.Value{Type: gosnmp.EndOfMibView}}}, nil
	}
	return values, err
}

// answersGetNext asks once, so that the reason for a failed poll does not come late.
func (c *conn) answersGetNext() bool {
	c.client.Retries = 0
	defer func() { c.client.Retries = c.retries }()

	_, err := c.getNext(snmpwire.SysUpTime, 1)
	return err == nil
}

func (c *conn) values(reply *gosnmp.SnmpPacket, err error) ([]snmpwire.Varbind, error) {
	switch {
	case err != nil:
		return nil, c.explain(err)
	case reply.PDUType != gosnmp.GetResponse:
		return nil, fmt.Errorf("the agent answered with a %v, not a response", reply.PDUType)
	case reply.Error == gosnmp.AuthorizationError || reply.Error == gosnmp.NoAccess:
		return nil, fmt.Errorf("the agent denies access (%v); check the user's view and security level", reply.Error)
	case reply.Error != gosnmp.NoError:
		return nil, statusError(reply.Error)
	case len(reply.Variables) == 0: // Not even one value fits (RFC 3416, 4.2.3).
		return nil, statusError(gosnmp.TooBig)
	}

	c.answered = true
	varbinds := make([]snmpwire.Varbind, len(reply.Variables))
	for i, pdu := range reply.Variables {
		if varbinds[i].Name, err = snmpwire.ParseOID(pdu.Name); err != nil {
			return nil, fmt.Errorf("malformed answer: %w", err)
		}
		varbinds[i].Value = snmpwire.ValueOf(pdu)
	}
	return varbinds, nil
}

func (c *conn) explain(err error) error {
	switch reason := c.reported(); {
	case reason != nil:
		return fmt.Errorf("the agent refuses SNMPv3 user %q: %w", c.login.user.Name, reason)
	case errors.Is(err, syscall.ECONNREFUSED):
		return errRefused
	case errors.Is(err, gosnmp.ErrMaxRetriesExceeded) && !c.answered && c.login.user.PrivPassword != "":
		return fmt.Errorf("%w in %v to SNMPv3 user %q, though the agent is there; check priv and priv-password",
			errSilent, c.totalTimeout(), c.login.user.Name)
	case errors.Is(err, gosnmp.ErrMaxRetriesExceeded):
		return fmt.Errorf("%w in %v, in mid-walk; if the device is only slow, raise poller.timeout", errSilent, c.totalTimeout())
	}
	return fmt.Errorf("unusable answer: %s", text.Truncate(text.Clean(err.Error()), 120))
}

// reported returns the refusal that the last datagram reports, or nil. Nothing
// vouches for it, so it only words an error.
func (c *conn) reported() error {
	if c.client.Version != gosnmp.Version3 || len(c.socket.last) == 0 {
		return nil
	}

	report, err := new(gosnmp.GoSNMP).SnmpDecodePacket(c.socket.last)
	if err != nil || report.PDUType != gosnmp.Report || len(report.Variables) == 0 {
		return nil
	}
	for reason := range snmpwire.NumCounters {
		// An unknown engine ID is the answer to discovery, not a refusal.
		if reason != snmpwire.UnknownEngineIDs && report.Variables[0].Name == reason.OID().Child(0).String() {
			return reason
		}
	}
	return nil
}

// A statusError is the error status of a response.
type statusError gosnmp.SNMPError

func (e statusError) Error() string { return fmt.Sprintf("the agent answered %v", gosnmp.SNMPError(e)) }
