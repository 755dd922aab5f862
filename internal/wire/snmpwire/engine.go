package snmpwire

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"time"

	"github.com/rackvane/rackvane/internal/process/statefile"
)

const engineFormat = 1

// An Engine is the identity and the clock by which SNMPv3 tells a fresh message
// from a replayed one.
type Engine struct {
	ID      string // octets
	Boots   uint32
	Started time.Time
}

type storedEngine struct {
	ID    string `json:"engine-id"` // hexadecimal, as snmptrapd wants it
	Boots uint32 `json:"boots"`
}

// StartEngine counts one more boot of the engine stored at path, or creates it
// there. With no path, it returns an engine that has never existed before.
func StartEngine(path string, enterprise uint32) (Engine, error) {
	if path == "" {
		return Engine{ID: newEngineID(enterprise), Boots: 1, Started: time.Now()}, nil
	}

	var stored storedEngine
	found, err := statefile.Load(path, engineFormat, &stored)
	if err != nil {
		return Engine{}, err
	}
	if !found {
		stored.ID = hex.EncodeToString([]byte(newEngineID(enterprise)))
	}

	id, err := hex.DecodeString(stored.ID)
	if err != nil || !validEngineID(string(id)) || found && (stored.Boots == 0 || stored.Boots >= math.MaxInt32-1) {
		return Engine{}, fmt.Errorf("%s holds no usable SNMP engine ID and boot count; delete it to take a new ID", path)
	}

	stored.Boots++
	return Engine{ID: string(id), Boots: stored.Boots, Started: time.Now()}, statefile.Save(path, engineFormat, stored)
}

// newEngineID returns random octets in RFC 3411's format 5.
func newEngineID(enterprise uint32) string {
	id := append(binary.BigEndian.AppendUint32(nil, 1<<31|enterprise), 5)
	return string(append(id, randomOctets(12)...))
}

func randomOctets(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return b
}

func validEngineID(id string) bool { return len(id) >= 5 && len(id) <= 32 }

// Time returns the seconds since this boot.
func (e Engine) Time() uint32 { return uint32(time.Since(e.Started) / time.Second) }

// Uptime returns the hundredths of a second since this boot, as sysUpTime does.
func (e Engine) Uptime() uint32 { return uint32(time.Since(e.Started) / (10 * time.Millisecond)) }
