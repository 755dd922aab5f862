package doctor

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	privateFlagNames = 2  // ETH_SS_PRIV_FLAGS
	nameLength       = 32 // ETH_GSTRING_LEN
	// maxNames leaves ample room: the kernel writes a whole set, whatever the
	// buffer's size, and a driver has at most 32 private flags.
	maxNames = 256
)

// readNIC only reads, which needs no privilege.
func readNIC(port string) (nic, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nic{}, err
	}
	defer unix.Close(fd)
	info, err := unix.IoctlGetEthtoolDrvinfo(fd, port)
	if err != nil {
		return nic{}, err
	}
	card := nic{unix.ByteSliceToString(info.Driver[:]), unix.ByteSliceToString(info.Bus_info[:]), map[string]bool{}}
	if info.N_priv_flags == 0 || info.N_priv_flags > maxNames {
		return card, nil
	}
	names, err := ethtoolNames(fd, port, privateFlagNames)
	if err != nil {
		return card, err
	}
	flags := struct{ command, bits uint32 }{command: unix.ETHTOOL_GPFLAGS}
	if err := ethtool(fd, port, unsafe.Pointer(&flags)); err != nil {
		return card, err
	}
	for bit, name := range names {
		card.flags[name] = flags.bits>>bit&1 != 0
	}
	return card, nil
}

// ethtoolNames returns a set of strings that has no more than maxNames.
func ethtoolNames(fd int, port string, set uint32) (names []string, err error) {
	request := &struct {
		command, set, count uint32
		names               [maxNames][nameLength]byte
	}{command: unix.ETHTOOL_GSTRINGS, set: set}
	if err := ethtool(fd, port, unsafe.Pointer(request)); err != nil {
		return nil, err
	}
	for _, name := range request.names[:request.count] {
		names = append(names, unix.ByteSliceToString(name[:]))
	}
	return names, nil
}

func ethtool(fd int, port string, command unsafe.Pointer) error {
	request := struct {
		name    [unix.IFNAMSIZ]byte
		command unsafe.Pointer
		_       [16]byte // The rest of struct ifreq's union.
	}{command: command}
	copy(request.name[:unix.IFNAMSIZ-1], port)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return errno
	}
	return nil
}
