package lldp

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/process/statefile"
)

const (
	depositFile    = "lldpd-tlv.json"
	depositVersion = 1
)

// A deposit names the TLV that an agent has left with lldpd, which goes on sending
// it until told otherwise. It is stored, so that it can be taken back after a kill
// even if the settings have changed meanwhile.
type deposit struct {
	Socket  string  `json:"socket"`
	OUI     [3]byte `json:"oui"`
	Subtype uint8   `json:"subtype"`
}

func (c *Config) deposit() deposit {
	return deposit{Socket: c.Socket, OUI: c.TLV.OUI, Subtype: c.TLV.Subtype}
}

func (c *Config) depositPath() string { return filepath.Join(c.StateDir, depositFile) }

func (c *Config) storeDeposit() error {
	return statefile.Save(c.depositPath(), depositVersion, c.deposit())
}

// withdraw takes the TLV back. An lldpd that has stopped has forgotten it.
func (d deposit) withdraw(ctx context.Context) error {
	cli := lldpcli(d.Socket)
	args := append([]string{"unconfigure", "lldp", "custom-tlv"}, tlvArguments(compute.TLV{OUI: d.OUI, Subtype: d.Subtype})...)
	if _, err := cli.run(ctx, args...); err != nil && cli.listening() {
		return err
	}
	return nil
}

// withdrawStored takes back the TLV that an earlier run has left with lldpd, if any.
func (c *Config) withdrawStored(ctx context.Context) error {
	var stored deposit
	if found, err := statefile.Load(c.depositPath(), depositVersion, &stored); !found || err != nil {
		return err
	}
	if err := stored.withdraw(ctx); err != nil {
		return err
	}
	return c.forgetDeposit()
}

func (c *Config) forgetDeposit() error {
	if err := os.Remove(c.depositPath()); !errors.Is(err, fs.ErrNotExist) {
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
		err = errors.Join(err, c.deposit().withdraw(ctx))
	}
	return err
}
