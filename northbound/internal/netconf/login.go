package netconf

import (
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

var errTooManySessions = fmt.Errorf("a user may have %d sessions, and all readers together %d; close one",
	maxSessionsPerUser, limiter.ReaderShares*maxSessionsPerUser)

// loginKey finds the auth.Login in a connection's permissions. A client may offer
// keys that it does not hold, so only those tell which one got it in.
type loginKey struct{}

func (s *Server) checkPassword(conn ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
	login := s.Keyring.ByPassword(conn.User(), string(password))
	if _, err := s.logins.Try(conn.RemoteAddr().String(), conn.User(), login); err != nil {
		return nil, err
	}
	return &ssh.Permissions{ExtraData: map[any]any{loginKey{}: login}}, nil
}

func (s *Server) checkKey(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	login := s.Keyring.ByKey(conn.User(), key)
	if _, err := login.Identity(); err != nil {
		return nil, err
	}
	return &ssh.Permissions{ExtraData: map[any]any{loginKey{}: login}}, nil
}

// login returns the channel on which a user has asked for NETCONF. It refuses
// whatever else SSH offers, and closes the connection when the client has gone.
func (s *Server) login(conn *limiter.Conn) (login auth.Login, _ ssh.Channel, _ error) {
	secured, offers, requests, err := ssh.NewServerConn(conn, &s.ssh)
	if err != nil {
		return login, nil, err
	}
	login = secured.Permissions.ExtraData[loginKey{}].(auth.Login)

	hangUp := func() { _ = conn.Close() }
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
		return login, nil, errors.New("the client opened no session")
	}

	user, err := login.Identity()
	if err != nil {
		return login, nil, err
	}
	if !conn.Claim(user) {
		_ = offer.Reject(ssh.ResourceShortage, errTooManySessions.Error())
		return login, nil, errTooManySessions
	}

	channel, requests, err := offer.Accept()
	if err != nil {
		return login, nil, err
	}
	return login, channel, awaitSubsystem(requests, hangUp)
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
