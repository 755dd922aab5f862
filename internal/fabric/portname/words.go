package portname

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

// The words with which systems and people begin the names of interfaces.
var (
	physicalWords = strings.Fields(`
		em en eno enp ens enx eth ether ib ibp ibs lan wan wlan nic net rail rdma roce vmnic vmx igb ix ixl re bge
		swp etp port sfp sfp-sfpplus qsfp mgmt management ma me fxp meth
		et ethernet fa fastethernet fe ge gi gige gigabitethernet te tengige tengigabitethernet ten-gigabitethernet
		xe xge xgigabitethernet twe twentyfivegige fo fortygige fortygigabitethernet hu hundredgige
		fourhundredgige se serial`)
	aggregateWords = strings.Fields(`ae bond team lag po port-channel portchannel trk bundle-ether eth-trunk bridge-aggregation`)
	overlayWords   = strings.Fields(`vlan vl br bridge vmbr irb`)

	position = pattern.New(`^\d[\da-z]*([/:.-][\da-z]+)*$`)
)

// IsInterface reports whether text has the form of an interface's name, and is not
// likely to be a number, an address or the operator's words.
func IsInterface(text string) bool {
	word, rest := Split(text)
	if word == "" {
		return strings.Contains(rest, "/") && position.MatchString(rest)
	}
	return (slices.Contains(physicalWords, word) || IsVirtual(text)) && position.MatchString(rest)
}

// IsAggregate reports whether a name is that of a LAG or a bond.
func IsAggregate(name string) bool {
	word, _ := Split(name)
	return slices.Contains(aggregateWords, word)
}

// IsVirtual reports whether a name is that of an aggregate, a bridge or a VLAN.
func IsVirtual(name string) bool {
	word, _ := Split(name)
	return slices.Contains(aggregateWords, word) || slices.Contains(overlayWords, word)
}
