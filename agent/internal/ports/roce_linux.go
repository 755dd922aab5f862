package ports

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs/sysfs"

	"github.com/rackvane/rackvane/yang"
)

// roce reads the congestion counters of the RDMA devices that lie on Ethernet ports.
type roce struct {
	sysfs  string
	log    *slog.Logger
	warned bool
}

// addTo completes the rows, which go by their ports' names. A device that lies on a
// bond counts for none of its members.
func (r *roce) addTo(rows map[string]*yang.ComputePortCounters) {
	// A port's first GID belongs to its own interface, and later ones to VLANs.
	owners, _ := filepath.Glob(filepath.Join(r.sysfs, "class/infiniband/*/ports/*/gid_attrs/ndevs/0"))

	for _, owner := range owners {
		name, _ := os.ReadFile(owner) // It fails for InfiniBand's ports.
		row := rows[strings.TrimSpace(string(name))]
		if row == nil {
			continue
		}

		counters, err := r.read(filepath.Join(owner, "../../.."))
		if err != nil && !r.warned {
			r.warned = true
			r.log.Warn("a port has no RoCE counters", "port", row.GetName(), "error", err)
		}
		row.EcnMarked, row.InCnps, row.OutCnps = counters.NpEcnMarkedRocePackets, counters.RpCnpHandled, counters.NpCnpSent
	}
}

// read takes a port's folder, DEVICE/ports/NUMBER.
func (r *roce) read(port string) (none sysfs.InfiniBandHwCounters, _ error) {
	number, err := strconv.ParseUint(filepath.Base(port), 10, 32)
	if err != nil {
		return none, err
	}
	fs, err := sysfs.NewFS(r.sysfs)
	if err != nil {
		return none, err
	}

	device, err := fs.InfiniBandDevice(filepath.Base(filepath.Join(port, "../..")))
	if err != nil {
		return none, err
	}
	return device.Ports[uint(number)].HwCounters, nil
}
