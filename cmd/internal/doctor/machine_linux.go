package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// lockHolder returns the process that has locked a folder, or 0. It reads the
// kernel's list, since trying the lock could keep a role from starting.
func lockHolder(dir string) int {
	info, err := os.Stat(dir)
	if err != nil {
		return 0
	}

	// On btrfs and overlays the list names another device than stat does.
	inode := fmt.Sprintf(":%d", statOf(info).Ino)
	for _, lock := range procTable("/proc/locks") { // 1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE
		if len(lock) > 5 && lock[1] == "FLOCK" && strings.HasSuffix(lock[5], inode) {
			pid, _ := strconv.Atoi(lock[4])
			return pid
		}
	}
	return 0
}

func procTable(path string) (rows [][]string) {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		rows = append(rows, strings.Fields(line))
	}
	return rows
}

// boundSockets lists the listening TCP sockets, or all UDP ones.
func boundSockets(network string) (bound []socket, err error) {
	const listening = 10
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}

	var lines procfs.NetIPSocket
	if network == "tcp" {
		v4, err4 := proc.NetTCP()  //nolint:staticcheck // Only slow on busy hosts, and doctor reads it once.
		v6, err6 := proc.NetTCP6() //nolint:staticcheck // Only slow on busy hosts, and doctor reads it once.
		lines, err = procfs.NetIPSocket(append(v4, v6...)), errors.Join(err4, unlessAbsent(err6))
	} else {
		v4, err4 := proc.NetUDP()
		v6, err6 := proc.NetUDP6()
		lines, err = procfs.NetIPSocket(append(v4, v6...)), errors.Join(err4, unlessAbsent(err6))
	}

	for _, line := range lines {
		if network == "udp" || line.St == listening {
			bound = append(bound, socket{
				endpoint: endpoint{network: network, ip: line.LocalAddr, port: int(line.LocalPort)}, inode: line.Inode, uid: line.UID,
			})
		}
	}
	return bound, err
}

// unlessAbsent forgives a kernel without IPv6.
func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// socketHolders maps sockets' inodes to the processes that this user may look into.
func socketHolders() map[uint64]process {
	holders := map[uint64]process{}
	all, _ := procfs.AllProcs()

	for _, p := range all {
		targets, _ := p.FileDescriptorTargets()
		name, _ := p.Comm()
		for _, target := range targets {
			var inode uint64
			if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
				holders[inode] = process{p.PID, name}
			}
		}
	}
	return holders
}

func taps() (all []tap) {
	const lldp, everything = "88cc", "0003"
	holders := socketHolders()
	for _, s := range procTable("/proc/net/packet") { // sk RefCnt Type Proto Iface R Rmem User Inode
		if len(s) > 8 && (s[3] == lldp || s[3] == everything) {
			port, _ := strconv.Atoi(s[4])
			inode, _ := strconv.ParseUint(s[8], 10, 64)
			all = append(all, tap{holder: holders[inode], port: port, lldpOnly: s[3] == lldp})
		}
	}
	return all
}

// privilegesOf returns those of a process, or for 0 of this one.
func privilegesOf(pid int) privileges {
	if pid == 0 {
		pid = os.Getpid()
	}
	const effective = 1
	p, err := procfs.NewProc(pid)
	if err != nil {
		return privileges{uid: uint64(os.Geteuid())}
	}
	status, _ := p.NewStatus()
	return privileges{status.UIDs[effective], status.CapEff}
}

func firstUnprivilegedPort() int {
	content, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start")
	if port, err := strconv.Atoi(strings.TrimSpace(string(content))); err == nil {
		return port
	}
	return 1024
}
