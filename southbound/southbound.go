// Package southbound reads and configures targets over gNMI, SNMP and NETCONF, and sweeps InfiniBand subnets.
// A Supervisor keeps many in a store; a Client talks to one.
//
// It is a layer of this module and no public API: it may change in any release.
package southbound

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/hostkey"
	"github.com/rackvane/rackvane/southbound/internal/infiniband"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

// DefaultPollInterval is the time between two readings of a polled target, unless the settings give one.
const DefaultPollInterval = 30 * time.Second

var maxAddressLength = yang.ColumnFor[*yang.TopologyTarget]("address").MaxLength

// A Query selects what to read. The zero value is all of a target's own tree.
type Query struct {
	// Node selects, on a collector and over gNMI, the tree of the node of that name.
	Node string
	// Tables narrows the query to these, where the protocol can.
	Tables []*yang.Table
}

// Config holds what the sessions with all targets have in common.
type Config struct {
	TLS rackvane.TLS
	// StateDir keeps accepted host keys. Without it, none is accepted.
	StateDir string
	// PollInterval is for SNMP, NETCONF, InfiniBand and sampled gNMI. The default is 30s.
	PollInterval time.Duration
	// SNMP holds the settings of polls and of the trap receiver.
	SNMP rackvane.Poller
	// Enterprise is the number under which targets serve our MIB.
	Enterprise mib.Enterprise
	// TLV is the OUI and subtype that carry the compute field.
	TLV rackvane.TLV
	// Log defaults to slog.Default().
	Log *slog.Logger
}

// shared is what the drivers have in common, with the defaults filled in.
type shared struct {
	Config
	keyring *auth.Keyring
	tlv     compute.TLV
}

// KnownHosts returns the folders in a state folder that hold accepted host keys.
func KnownHosts() []string { return []string{hostkey.Folder("gnmi"), hostkey.Folder("netconf")} }

func (s shared) known(protocol string) hostkey.Known {
	return hostkey.Known{StateDir: s.StateDir, Protocol: protocol, Log: s.Log}
}

// A background is a driver with work of its own, which a Supervisor runs and closes.
type background interface {
	Run(ctx context.Context) error
	Close() error
}

type drivers struct {
	shared
	byProtocol map[string]session.Driver
}

func newDrivers(cfg Config) (d *drivers, err error) {
	if err := ValidatePolling(cfg.PollInterval, cfg.SNMP); err != nil {
		return nil, err
	}

	cfg.PollInterval = cmp.Or(cfg.PollInterval, DefaultPollInterval)
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	d = &drivers{shared: shared{Config: cfg}, byProtocol: map[string]session.Driver{}}
	if d.keyring, err = auth.NewKeyring(cfg.TLS, nil); err != nil {
		return nil, err
	}
	if d.tlv, err = compute.ParseTLV(cfg.TLV); err != nil {
		return nil, err
	}

	if d.byProtocol["gnmi"], err = newGNMIDriver(d.shared); err != nil {
		return nil, err
	}
	if d.byProtocol["netconf"], err = newNETCONFDriver(d.shared); err != nil {
		return nil, err
	}

	d.byProtocol[InfiniBand] = infiniband.Driver{Interval: cfg.PollInterval, Log: cfg.Log}

	// Last, since it may bind the trap port.
	if d.byProtocol["snmp"], err = newSNMPDriver(d.shared); err != nil {
		return nil, err
	}
	return d, nil
}

// resolve checks what all protocols ask of a target, and reads its password.
func resolve(target rackvane.Target) (_ rackvane.Target, err error) {
	if IsSubnet(target) {
		return resolveSubnet(target)
	}
	if target.Name+target.Command+target.File+target.ErrorsCommand != "" {
		return rackvane.Target{}, fmt.Errorf("target %s: name, command, file and errors-command are for the protocol infiniband alone; "+
			"remove them, or set that", cmp.Or(target.Address, target.Name))
	}

	host, port, _ := net.SplitHostPort(target.Address)
	if number, _ := strconv.ParseUint(port, 10, 32); host == "" || number == 0 || number > 65535 || len(target.Address) > maxAddressLength {
		return rackvane.Target{}, fmt.Errorf("target %q: give the address as HOST:PORT, in at most %d bytes", target.Address, maxAddressLength)
	}
	target.Protocol = cmp.Or(strings.ToLower(target.Protocol), "gnmi")
	if target.Plaintext && target.Protocol != "gnmi" {
		return rackvane.Target{}, fmt.Errorf("target %s: plaintext is for gNMI alone; remove it", target.Address)
	}

	if target.Password, err = auth.Password(target.Password, target.PasswordFile); err != nil {
		return rackvane.Target{}, fmt.Errorf("target %s: %w", target.Address, err)
	}
	target.PasswordFile = ""
	return target, nil
}

func (d *drivers) open(resolved rackvane.Target) (session.Session, error) {
	driver := d.byProtocol[resolved.Protocol]
	if driver == nil {
		return nil, fmt.Errorf("target %s: unknown protocol %q; use gnmi, snmp, netconf or infiniband", resolved.Address, resolved.Protocol)
	}
	opened, err := driver.Open(resolved)
	if err != nil {
		return nil, fmt.Errorf("target %s: %w", resolved.Address, err)
	}
	return opened, nil
}
