package netconf

import (
	"errors"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane/internal/netconfwire"
)

var errWrongCredentials = errors.New("unknown user, password or key")

func (s *Server) checkPassword(conn ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
	if _, ok := s.Keyring.ByPassword(conn.User(), string(password)); !ok {
		time.Sleep(wrongPasswordPause) // With the limit on logins, this bounds guessing.
		return nil, errWrongCredentials
	}
	return nil, nil
}

func (s *Server) checkKey(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	if _, ok := s.Keyring.ByKey(conn.User(), key); !ok {
		return nil, errWrongCredentials
	}
	return nil, nil
}

// login returns the channel on which a user has asked for NETCONF. It refuses
// whatever else SSH offers, and calls hangUp when the client has gone.
func (s *Server) login(conn net.Conn, hangUp func()) (user string, _ ssh.Channel, _ error) {
	secured, offers, requests, err := ssh.NewServerConn(conn, &s.ssh)
	if err != nil {
		return "", nil, err
	}
	go ssh.DiscardRequests(requests)
	first := make(chan ssh.NewChannel, 1)
	go func() {
		defer hangUp()
		defer close(first)
		taken := false
		for offer := range offers {
			if taken || offer.ChannelType() != "session" {
				_ = offer.Reject(ssh.Prohibited, "a connection carries one NETCONF session, and nothing else")
				continue
			}
			taken = true
			first <- offer
		}
	}()
	offer := <-first
	if offer == nil {
		return "", nil, errors.New("the client opened no session")
	}
	channel, requests, err := offer.Accept()
	if err != nil {
		return "", nil, err
	}
	return secured.User(), channel, awaitSubsystem(requests, hangUp)
}

func awaitSubsystem(requests <-chan *ssh.Request, hangUp func()) error {
	for request := range requests {
		var subsystem struct{ Name string }
		wanted := request.Type == "subsystem" && ssh.Unmarshal(request.Payload, &subsystem) == nil && subsystem.Name == netconfwire.Subsystem
		if err := request.Reply(wanted, nil); wanted {
			go func() {
				ssh.DiscardRequests(requests)
				hangUp()
			}()
			return err
		}
	}
	return errors.New("the client did not ask for the netconf subsystem")
}
