package doctor

import "github.com/safchain/ethtool"

// readNIC only reads, which needs no privilege.
func readNIC(port string) (nic, error) {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return nic{}, err
	}
	defer tool.Close()

	info, err := tool.DriverInfo(port)
	if err != nil {
		return nic{}, err
	}
	flags, err := tool.PrivFlags(port)
	return nic{driver: info.Driver, bus: info.BusInfo, flags: flags}, err
}
