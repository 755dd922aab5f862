package lldp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text"
)

// commandTimeout bounds one run of lldpcli.
const commandTimeout = 5 * time.Second

// An lldpcli runs lldpd's client, since the protocol on its socket changes
// between releases. Its value is the socket's path, or empty for the usual ones.
type lldpcli string

func (c lldpcli) socket() string {
	if c != "" {
		return string(c)
	}
	const fedora = "/run/lldpd/lldpd.socket"
	if _, err := os.Stat(fedora); err == nil {
		return fedora
	}
	return "/run/lldpd.socket"
}

// listening reports whether lldpd runs in this network namespace. Its socket's
// file may outlive it, and is seen from other namespaces too.
func (c lldpcli) listening() bool {
	ours, err := os.Stat(c.socket())
	if err != nil {
		return false
	}

	sockets, _ := os.ReadFile("/proc/thread-self/net/unix")
	for line := range strings.Lines(string(sockets)) {
		const acceptsConnections = "00010000"
		fields := strings.Fields(line)
		if len(fields) < 8 || fields[3] != acceptsConnections || filepath.Base(fields[7]) != ours.Name() {
			continue
		}

		// A path that does not resolve was bound under other mounts, as on a container's host.
		if listed, err := os.Stat(fields[7]); err != nil || os.SameFile(ours, listed) {
			return true
		}
	}
	return false
}

func lldpcliProgram() string {
	if path, err := exec.LookPath("lldpcli"); err == nil {
		return path
	}
	return "/usr/sbin/lldpcli"
}

func (c lldpcli) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, lldpcliProgram(), append([]string{"-u", c.socket(), "-f", "json0"}, args...)...)
	cmd.WaitDelay = time.Second
	return cmd
}

func (c lldpcli) run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()

	cmd := c.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()

	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("lldpcli %s: no answer within %v", args[0], commandTimeout)
	}
	if err != nil {
		// Its lines are "TIME [LEVEL/part] message".
		line, _, _ := strings.Cut(stderr.String(), "\n")
		_, message, _ := strings.Cut(line, "] ")
		return nil, fmt.Errorf("lldpcli %s: %s", args[0], cmp.Or(text.Clean(message), err.Error()))
	}
	return output, nil
}

// show returns the interfaces in a report.
func (c lldpcli) show(ctx context.Context, what ...string) ([]shownInterface, error) {
	output, err := c.run(ctx, append([]string{"show"}, what...)...)
	if err != nil {
		return nil, err
	}
	return parseShown(output)
}

func parseShown(output []byte) ([]shownInterface, error) {
	var report struct {
		LLDP some[struct{ Interface []shownInterface }]
	}
	if err := json.Unmarshal(output, &report); err != nil {
		return nil, fmt.Errorf("cannot read lldpcli's answer: %w", err)
	}
	return report.LLDP.first().Interface, nil
}

// tlvArguments names the compute TLV as lldpcli wants it.
func tlvArguments(tlv compute.TLV) []string {
	return []string{"oui", commaHex(tlv.OUI[:]), "subtype", strconv.Itoa(int(tlv.Subtype))}
}

func commaHex(b []byte) string { return strings.ReplaceAll(fmt.Sprintf("% x", b), " ", ",") }

// In the format json0 every element is a list, of one item as a rule.
type some[T any] []T

func (s some[T]) first() (item T) {
	if len(s) > 0 {
		item = s[0]
	}
	return item
}

type shownValue struct{ Type, Value string }

// A shownInterface is a local port, a neighbour on it, or its statistics.
type shownInterface struct {
	Name, Via string
	Status    some[shownValue]
	Chassis   some[struct {
		ID, Name, Descr some[shownValue]
		Addresses       []shownValue `json:"mgmt-ip"`
		Interfaces      []shownValue `json:"mgmt-iface"`
		Capability      []struct {
			Type    string
			Enabled bool
		}
	}]
	Port    some[struct{ ID, Descr, TTL some[shownValue] }]
	Unknown some[struct {
		TLVs []struct{ OUI, Subtype, Value string } `json:"unknown-tlv"`
	}] `json:"unknown-tlvs"`

	Tx, Rx       some[map[string]string]
	Discarded    some[map[string]string] `json:"rx_discarded_cnt"`
	Unrecognized some[map[string]string] `json:"rx_unrecognized_cnt"`
	Ageouts      some[map[string]string] `json:"ageout_cnt"`
	Inserts      some[map[string]string] `json:"insert_cnt"`
	Deletes      some[map[string]string] `json:"delete_cnt"`
}

func (s *shownInterface) transmits() bool {
	status := s.Status.first().Value // absent before lldpd 1.0.13
	return status == "" || strings.Contains(status, "TX")
}

func (s *shownInterface) counters() Counters {
	count := func(element some[map[string]string]) (n uint64) {
		for _, digits := range element.first() {
			n, _ = strconv.ParseUint(digits, 10, 64)
		}
		return n
	}
	return Counters{
		FramesOut: count(s.Tx), FramesIn: count(s.Rx), FramesDiscarded: count(s.Discarded),
		TLVsUnrecognized: count(s.Unrecognized), Ageouts: count(s.Ageouts), Inserts: count(s.Inserts), Deletes: count(s.Deletes),
	}
}

// lldpcli's names for the subtypes, and for the capabilities from the lowest bit.
var (
	chassisSubtypes = map[string]uint8{
		"ifalias": lldpid.ChassisInterfaceAlias, "mac": lldpid.ChassisMAC, "ip": lldpid.ChassisNetworkAddress,
		"ifname": lldpid.ChassisInterfaceName, "local": lldpid.ChassisLocal, "unhandled": lldpid.ChassisComponent,
	}
	portSubtypes = map[string]uint8{
		"ifalias": lldpid.PortInterfaceAlias, "mac": lldpid.PortMAC, "ip": lldpid.PortNetworkAddress,
		"ifname": lldpid.PortInterfaceName, "local": lldpid.PortLocal, "unhandled": lldpid.PortComponent,
	}
	capabilityNames = []string{"Other", "Repeater", "Bridge", "Wlan", "Router", "Tel", "Docsis", "Station"}
)

// id returns the octets that lldpcli has written as text.
func (v shownValue) id(subtypes map[string]uint8) ID {
	id := ID{subtypes[v.Type], v.Value}
	switch v.Type {
	case "mac", "unhandled":
		if octets, err := fromHex(v.Value); err == nil {
			id.Octets = octets
		}
	case "ip":
		if ip, err := netip.ParseAddr(v.Value); err == nil {
			m := managementIP(ip, 0, 0)
			id.Octets = string([]byte{m.Family}) + m.Octets
		}
	}
	return id
}

var hexSeparators = strings.NewReplacer(",", "", ":", "", " ", "")

func fromHex(s string) (string, error) {
	octets, err := hex.DecodeString(hexSeparators.Replace(s))
	return string(octets), err
}

// advertisement returns as much of the frame as lldpcli shows.
func (s *shownInterface) advertisement() Advertisement {
	chassis, port := s.Chassis.first(), s.Port.first()
	ttl, _ := strconv.ParseUint(port.TTL.first().Value, 10, 16)
	a := Advertisement{
		Chassis: chassis.ID.first().id(chassisSubtypes), Port: port.ID.first().id(portSubtypes), TTL: uint16(ttl),
		PortDescription: port.Descr.first().Value, SystemName: chassis.Name.first().Value, SystemDescription: chassis.Descr.first().Value,
	}

	for _, c := range chassis.Capability {
		if bit := slices.Index(capabilityNames, c.Type); bit >= 0 {
			a.Capabilities |= 1 << bit
			if c.Enabled {
				a.EnabledCapabilities |= 1 << bit
			}
		}
	}

	for i, address := range chassis.Addresses {
		ip, err := netip.ParseAddr(address.Value)
		if err != nil {
			continue
		}
		m := managementIP(ip, numberingUnknown, 0)
		if len(chassis.Interfaces) == len(chassis.Addresses) {
			index, _ := strconv.Atoi(chassis.Interfaces[i].Value)
			m = managementIP(ip, numberingIfIndex, index)
		}
		a.Management = append(a.Management, m)
	}

	for _, tlv := range s.Unknown.first().TLVs {
		oui, ouiErr := compute.ParseOUI(tlv.OUI)
		subtype, subtypeErr := strconv.ParseUint(tlv.Subtype, 10, 8)
		if info, err := fromHex(tlv.Value); cmp.Or(ouiErr, subtypeErr, err) == nil {
			a.Org = append(a.Org, OrgTLV{compute.TLV{OUI: oui, Subtype: uint8(subtype)}, info})
		}
	}
	return a
}
