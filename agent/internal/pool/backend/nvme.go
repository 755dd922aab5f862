package backend

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net/netip"
	"strings"

	"github.com/google/uuid"
)

const uuidNQN = "nqn.2014-08.org.nvmexpress:uuid:"

// nvmeNames are what both ends call a grant. Each end derives them itself, so
// no text from the device reaches the host's kernel. The kernel ties a key to a
// host NQN and an NQN to a host ID, so every grant has its own.
type nvmeNames struct{ subsystemID, hostID string }

func nvmeNamesOf(grant, host string) nvmeNames {
	return nvmeNames{
		subsystemID: uuid.NewSHA1(uuid.Nil, []byte(grant)).String(),
		hostID:      uuid.NewSHA1(uuid.Nil, []byte(grant+host)).String(),
	}
}

func (n nvmeNames) subsystem() string { return uuidNQN + n.subsystemID }
func (n nvmeNames) host() string      { return uuidNQN + n.hostID }

// dhchapKey spells a token as a DH-HMAC-CHAP secret: 32 bytes and their CRC.
func dhchapKey(token string) string {
	key := sha256.Sum256([]byte(token))
	checked := binary.LittleEndian.AppendUint32(key[:], crc32.ChecksumIEEE(key[:]))
	return "DHHC-1:00:" + base64.StdEncoding.EncodeToString(checked) + ":"
}

// An nvmeHandle says where an entity is, and whether its token is checked.
type nvmeHandle struct {
	at            netip.AddrPort
	authenticated bool
}

func (h nvmeHandle) String() string {
	if h.authenticated {
		return h.at.String() + " dhchap"
	}
	return h.at.String() + " open"
}

func parseNVMeHandle(s string) (nvmeHandle, bool) {
	address, mode, _ := strings.Cut(s, " ")
	at, err := netip.ParseAddrPort(address)
	return nvmeHandle{at, mode == "dhchap"}, err == nil && dialable(at) && (mode == "dhchap" || mode == "open")
}
