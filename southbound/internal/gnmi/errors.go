package gnmi

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/channel"
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

const maxMessageBytes = 1024

// explain turns a call's failure into one line that says what to do. A refusal
// matches its reason in errors.Is.
func (c *connection) explain(ctx context.Context, err error) error {
	// The server knows the deadline too, and may end the call before ctx's timer fires.
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}

	address := c.target.Address
	s, isStatus := status.FromError(err)
	message := text.Truncate(text.Clean(s.Message()), maxMessageBytes)
	switch reason := gnmiwire.Reason(s); {
	case s.Code() == codes.Unauthenticated:
		c.lost.Store(true) // The next try presents the certificate then in force.
		return mib.Refuse(reason, "%s refused the login: %s", address, message)
	case reason != nil:
		return mib.Refuse(reason, "%s", message)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s ended the subscription", address)
	case s.Code() == codes.DeadlineExceeded:
		c.lost.Store(true)
		return stoppedAnswering(address)
	case !isStatus || s.Code() != codes.Unavailable:
		return fmt.Errorf("%s: %s", address, message)
	}

	c.lost.Store(true)
	if c.target.Plaintext && !c.answered.Load() {
		return fmt.Errorf("%s: it does not speak gNMI without TLS; check the port, or remove plaintext", address)
	}

	switch failure := c.channel.Err(); {
	case errors.Is(failure, channel.ErrSilent):
		return stoppedAnswering(address)
	case failure != nil && !errors.Is(failure, net.ErrClosed):
		return explainTransport(c.target, failure)
	}
	return fmt.Errorf("lost the connection to %s (%s); check that it runs", address, message)
}

func stoppedAnswering(address string) error {
	return fmt.Errorf("%s stopped answering; check the process and the network", address)
}

func explainTransport(target *rackvane.Target, err error) error {
	var (
		refused   *tls.CertificateVerificationError
		authority x509.UnknownAuthorityError
		name      x509.HostnameError
		plain     tls.RecordHeaderError
		lookup    *net.DNSError
		operation *net.OpError
		timeout   net.Error
	)

	var line string
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		line = "connection refused; check that it runs, and that gnmi.listen has this address"
	case session.IsUnreachable(err):
		line = session.ErrUnreachable.Error()
	case errors.As(err, &refused) && (target.HostKey != "" || isSelfSigned(refused.UnverifiedCertificates[0])):
		line = explainOwnCertificate(refused.UnverifiedCertificates[0], refused.Err, target.HostKey != "")
	case errors.As(err, &authority):
		line = "its certificate is from an unknown authority; set tls.ca to the authority that signed it or, for a switch, tls.target-ca or host-key"
	case errors.As(err, &name) && pki.IsServerName(target.ServerName):
		line = "what answers there lacks the key that joined; if the node has a new one, run 'rackvane target remove' on it, and join again"
	case errors.As(err, &name):
		line = fmt.Sprintf("its certificate is not valid for the name %s; set server-name to one that it has, or issue it again with 'rackvane pki'", name.Host)
	case isExpiry(err) && pki.IsServerName(target.ServerName):
		line = "its certificate has expired or is not yet valid; check both clocks, and see in its agent's log why it is not renewed"
	case isExpiry(err):
		line = "its certificate has expired or is not yet valid; check both clocks, or issue it again with 'rackvane pki'"
	case errors.As(err, &plain):
		line = "it does not speak TLS; check that this is its gNMI port, and turn TLS on there or, for a switch, set plaintext: true"
	case errors.As(err, &lookup):
		line = fmt.Sprintf("cannot look up the host (%s); check the address", lookup.Err)
	case errors.As(err, &operation) && operation.Op == "remote error":
		line = fmt.Sprintf("it refused the handshake (%v); check that tls.cert is valid, signed by its tls.ca, and not a node's", operation.Err)
	case errors.As(err, &timeout) && timeout.Timeout():
		line = "no answer; check the address, the process and any firewall"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		line = "it closed the connection; check that it runs, and is within its limit on connections"
	default:
		line = err.Error()
	}

	return &transportError{line: target.Address + ": " + text.Truncate(text.Clean(line), maxMessageBytes), cause: err}
}

func isExpiry(err error) bool {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	return ok && invalid.Reason == x509.Expired
}

func isSelfSigned(c *x509.Certificate) bool { return bytes.Equal(c.RawIssuer, c.RawSubject) }

// explainOwnCertificate words the refusal of a certificate that the device has made
// itself, or whose key is pinned. A target's reason holds 255 bytes.
func explainOwnCertificate(c *x509.Certificate, refusal error, pinned bool) string {
	const day = 24 * time.Hour
	fleeting := c.NotAfter.Sub(c.NotBefore) < 2*day // As NX-OS's, which a restart replaces.

	switch {
	case pinned && fleeting:
		return fmt.Sprintf("its certificate lasts one day, so install a lasting one there; %v", refusal)
	case pinned:
		return refusal.Error()
	case fleeting:
		return "its certificate is self-signed and expires one day after it is made; install a lasting one there, " +
			"or until its next restart set host-key: accept-new"
	}
	return fmt.Sprintf("its certificate is self-signed; set host-key to accept-new or, if that is its key, to %s", hostkey.Of(c.RawSubjectPublicKeyInfo))
}

type transportError struct {
	line  string
	cause error
}

func (e *transportError) Error() string { return e.line }
func (e *transportError) Unwrap() error { return e.cause }
