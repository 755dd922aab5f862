package lldp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

const (
	customTLVFile    = "lldpd-tlv.json"
	customTLVVersion = 1
)

// A customTLV names the TLV that an agent has left with lldpd, which goes on sending
// it until told otherwise. It is stored, so that it can be taken back after a kill
// even if the settings have changed meanwhile.
type customTLV struct {
	Socket  string  `json:"socket"`
	OUI     [3]byte `json:"oui"`
	Subtype uint8   `json:"subtype"`
}

func (c *Config) customTLV() customTLV {
	return customTLV{Socket: c.Socket, OUI: c.TLV.OUI, Subtype: c.TLV.Subtype}
}

func (c *Config) customTLVPath() string { return filepath.Join(c.StateDir, customTLVFile) }

func (c *Config) storeCustomTLV() error {
	return statefile.Save(c.customTLVPath(), customTLVVersion, c.customTLV())
}

// withdraw takes the TLV back, and the management addresses. An lldpd that has
// stopped has forgotten both.
func (d customTLV) withdraw(ctx context.Context) error {
	cli := lldpcli(d.Socket)
	args := append([]string{"unconfigure", "lldp", "custom-tlv"}, tlvArguments(compute.TLV{OUI: d.OUI, Subtype: d.Subtype})...)
	_, tlvErr := cli.run(ctx, args...)
	patternErr := cli.setManagementPattern(ctx, "")

	if err := cmp.Or(tlvErr, patternErr); err != nil && cli.listening() {
		return err
	}
	return nil
}

// withdrawStored takes back the TLV that an earlier run has left with lldpd, if any.
func (c *Config) withdrawStored(ctx context.Context) error {
	var stored customTLV
	if found, err := statefile.Load(c.customTLVPath(), customTLVVersion, &stored); !found || err != nil {
		return err
	}
	if err := stored.withdraw(ctx); err != nil {
		return err
	}
	return c.forgetCustomTLV()
}

func (c *Config) forgetCustomTLV() error {
	if err := os.Remove(c.customTLVPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Withdraw has lldpd stop advertising the capacity of an agent that has ended. It
// uses the mode, the socket, the TLV and the state folder of the settings.
func Withdraw(ctx context.Context, c Config) error {
	err := c.withdrawStored(ctx)

	// On a full disk the agent has advertised without storing anything.
	if (c.Mode == Auto || c.Mode == LLDPD) && lldpcli(c.Socket).listening() {
		err = errors.Join(err, c.customTLV().withdraw(ctx))
	}
	return err
}
