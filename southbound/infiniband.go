package southbound

import (
	"fmt"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// InfiniBand is the protocol of a target that is a whole subnet.
const InfiniBand = "infiniband"

var subnetName = pattern.New(`^[A-Za-z0-9][\w.-]{0,63}$`)

// IsSubnet reports whether a target is an InfiniBand subnet.
func IsSubnet(target rackvane.Target) bool { return strings.EqualFold(target.Protocol, InfiniBand) }

// Addressed returns a target with the address under which it is kept. A subnet's is its name.
func Addressed(target rackvane.Target) rackvane.Target {
	if IsSubnet(target) && target.Address == "" {
		target.Address = target.Name
	}
	return target
}

// resolveSubnet is resolve for a subnet. It needs a name, which only the settings can give:
// so no client and no neighbour can have a program run.
func resolveSubnet(target rackvane.Target) (rackvane.Target, error) {
	resolved := rackvane.Target{
		Address: target.Name, Protocol: InfiniBand, Name: target.Name,
		File: target.File, Command: target.Command, ErrorsCommand: target.ErrorsCommand,
	}
	target.Protocol = InfiniBand

	switch name := strings.ToLower(target.Name); {
	case !subnetName.MatchString(name):
		return rackvane.Target{}, fmt.Errorf("an infiniband target is named %q; give it a name of at most 64 letters, digits, "+
			"dots and dashes, under targets in a collector's settings", target.Name)
	case name == fabric.Ethernet || name == fabric.Management:
		return rackvane.Target{}, fmt.Errorf("target %s: another network has that name; choose one such as compute", target.Name)
	case Addressed(target) != resolved:
		return rackvane.Target{}, fmt.Errorf("target %s: an infiniband target has no address or login; "+
			"to reach another machine, give a command such as 'ssh HOST ibnetdiscover'", target.Name)
	}
	return resolved, nil
}
