package snmpwire

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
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
	Version int    `json:"version"`
	ID      string `json:"engine-id"`
	Boots   uint32 `json:"boots"`
}

// StartEngine counts one more boot of the engine stored at path, or creates it
// there. With no path, it returns an engine that has never existed before.
func StartEngine(path string, enterprise uint32) (Engine, error) {
	engine := Engine{ID: newEngineID(enterprise), Boots: 1, Started: time.Now()}
	if path == "" {
		return engine, nil
	}
	switch previous, err := loadEngine(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return Engine{}, fmt.Errorf("SNMP engine state %s: %w; restore the file, or delete it to take a new engine ID", path, err)
	default:
		engine.ID, engine.Boots = previous.ID, previous.Boots+1
	}
	if err := engine.store(path); err != nil {
		return Engine{}, fmt.Errorf("storing the SNMP engine state: %w; state-dir must be writable", err)
	}
	return engine, nil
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

func loadEngine(path string) (Engine, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Engine{}, err
	}
	var stored storedEngine
	if err := json.Unmarshal(data, &stored); err != nil {
		return Engine{}, fmt.Errorf("damaged: %w", err)
	}
	id, err := hex.DecodeString(stored.ID)
	switch {
	case stored.Version > engineFormat:
		return Engine{}, fmt.Errorf("format %d is from a newer rackvane", stored.Version)
	case err != nil, stored.Version != engineFormat, !validEngineID(string(id)), stored.Boots == 0:
		return Engine{}, errors.New("damaged")
	case stored.Boots >= math.MaxInt32-1:
		return Engine{}, errors.New("the boot counter is used up")
	}
	return Engine{ID: string(id), Boots: stored.Boots}, nil
}

func (e Engine) store(path string) error {
	data, err := json.Marshal(storedEngine{engineFormat, hex.EncodeToString([]byte(e.ID)), e.Boots})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600)
}

// Time returns the seconds since this boot.
func (e Engine) Time() uint32 { return uint32(time.Since(e.Started) / time.Second) }

// Uptime returns the hundredths of a second since this boot, as sysUpTime does.
func (e Engine) Uptime() uint32 { return uint32(time.Since(e.Started) / (10 * time.Millisecond)) }
