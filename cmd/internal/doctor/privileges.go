package doctor

import (
	"fmt"

	"github.com/rackvane/rackvane"
)

// dropIns is where the packages keep the drop-ins for their units.
const dropIns = "/usr/share/rackvane/systemd/"

// A capability is one of Linux's, by its bit in a set.
type capability struct {
	bit  uint
	name string
}

var (
	capNetBindService = capability{10, "CAP_NET_BIND_SERVICE"}
	capNetAdmin       = capability{12, "CAP_NET_ADMIN"}
	capNetRaw         = capability{13, "CAP_NET_RAW"}
	capSysAdmin       = capability{21, "CAP_SYS_ADMIN"}
	capSysPtrace      = capability{bit: 19, name: "CAP_SYS_PTRACE"}
	capLease          = capability{bit: 28, name: "CAP_LEASE"}
)

// privileges are a process's effective user and capabilities.
type privileges struct{ uid, capabilities uint64 }

func (p privileges) has(c capability) bool { return p.capabilities&(1<<c.bit) != 0 }

// checkAgentPrivileges judges the running agent or, if there is none, this process.
func (e *exam) checkAgentPrivileges(pool rackvane.AgentPool, lldpMode string) {
	const poolRemedy = "run it as root; under systemd, install the drop-in " + dropIns + "pool.conf"
	who, held := "this user", privilegesOf(e.running)
	if e.running != 0 {
		who = "the running agent"
	}

	need := func(what, privilege string, has bool, remedy string) {
		if has {
			e.pass("privileges", "%s has %s, for %s", who, privilege, what)
		} else {
			e.add("privileges", Broken, fmt.Sprintf("%s lacks %s, for %s", who, privilege, what), remedy)
		}
	}

	if lldpMode == "native" {
		need("LLDP", capNetRaw.name, held.has(capNetRaw), "use the packaged unit, which grants it, or 'setcap cap_net_raw+ep' on the program, or set lldp.mode to off")
	}
	if len(pool.Ports) > 0 {
		need("pool.ports", capNetAdmin.name, held.has(capNetAdmin), poolRemedy)
	}
	if pool.Attach.Namespace != "" {
		need("pool.attach.namespace", capSysAdmin.name, held.has(capSysAdmin), poolRemedy)
	}

	for _, device := range pool.Devices {
		switch what := "the pool device " + device.Name; device.Backend {
		case "macvlan":
			need(what, capNetAdmin.name, held.has(capNetAdmin), poolRemedy)
		case "nvme-tcp", "sriov":
			need(what, "root's rights", held.uid == 0, poolRemedy)
		}
		if len(device.Paths) > 0 {
			for _, c := range []capability{capLease, capSysPtrace} {
				need("seeing who uses the disks of "+device.Name, c.name, held.has(c), poolRemedy)
			}
		}
	}

	if pool.Host && held.uid != 0 {
		e.add("privileges", Warning, who+" is not root, so pool.host cannot attach nvme-tcp or sriov entities", poolRemedy)
	}
}
