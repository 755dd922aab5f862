package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// Xids are the errors that NVIDIA's driver writes to the kernel's log. Those that are
// not listed here, such as 13, 31, 43 and 45, are mostly a program's own, and a GPU is
// none the worse for them.
var (
	fatalXids = map[uint32]string{
		48:  "a double-bit ECC error",
		64:  "a row remap has failed",
		74:  "an NVLink error",
		79:  "it has fallen off the bus",
		95:  "an uncontained ECC error",
		119: "its GSP does not answer",
		120: "a GSP error",
		140: "an unrecovered ECC error",
		143: "it failed to initialise",
	}
	warningXids = map[uint32]string{92: "many single-bit ECC errors"}
)

var (
	xidMessage = pattern.New(`NVRM: Xid \((?:PCI:)?([[:xdigit:]]+:[[:xdigit:]]{2}:[[:xdigit:]]{2})(?:\.\d)?(?: [^)]*)?\): (\d{1,3}),(.*)`)

	// The driver does not log a reset as such. These are the signs of one.
	recoveredMessage  = pattern.New(`recovery action changed from .*Reset.* to 0x0 `)
	resetMessage      = pattern.New(`GPU reset executed: (GPU-[[:xdigit:]-]+)(?:, success: true)?\s*$`)
	enumeratedMessage = pattern.New(`\bpci ([[:xdigit:]:]+\.0): \[10de:[[:xdigit:]]{4}\] type 00`)
)

const loadedMessage = "NVRM: loading NVIDIA"

// An xidLog is what the kernel's log has said of the GPUs since this boot.
type xidLog struct {
	kernel kernelLog
	// failure says why the log cannot be read.
	failure error

	// Messages are numbered as they come. raised has the last of each Xid by PCI address,
	// and resets the last reset by PCI address or UUID.
	messages, loaded int
	raised           map[string]map[uint32]int
	resets           map[string]int
}

func newXidLog(path string) *xidLog {
	return &xidLog{kernel: kernelLog{path: path}, raised: map[string]map[uint32]int{}, resets: map[string]int{}}
}

// catchUp takes in the messages that have come since the last call.
func (l *xidLog) catchUp() { l.failure = l.kernel.read(l.take) }

func (l *xidLog) take(message string) {
	l.messages++
	if m := xidMessage.FindStringSubmatch(message); m != nil {
		address, _ := findPCIAddress(m[1] + ".0")
		if l.raised[address] == nil {
			l.raised[address] = map[uint32]int{}
		}

		l.raised[address][*parseCount(m[2])] = l.messages
		if m[2] == "154" && recoveredMessage.MatchString(m[3]) {
			l.resets[address] = l.messages
		}
		return
	}

	for _, sign := range []*pattern.Pattern{resetMessage, enumeratedMessage} {
		if m := sign.FindStringSubmatch(message); m != nil {
			l.resets[m[1]] = l.messages
		}
	}
	if strings.Contains(message, loadedMessage) {
		l.loaded = l.messages
	}
}

// judge gives a GPU its Xids since its last reset.
func (l *xidLog) judge(d *hardware.Device) {
	if l.failure != nil {
		d.Note = sentences(d.Note, "Xids are not known, since the kernel's log cannot be read: "+l.failure.Error())
	} else {
		d.Health.Xid = new(uint32)
	}

	raised, reset := l.raised[d.Address], max(l.loaded, l.resets[d.Address], l.resets[d.UUID])
	var fatal, warning, other uint32
	for _, xid := range slices.SortedFunc(maps.Keys(raised), func(a, b uint32) int { return raised[a] - raised[b] }) {
		switch {
		case raised[xid] <= reset:
		case fatalXids[xid] != "":
			fatal, d.Fault = xid, sentences(d.Fault, fmt.Sprintf("Xid %d (%s)", xid, fatalXids[xid]))
		case warningXids[xid] != "":
			warning, d.Warning = xid, sentences(d.Warning, fmt.Sprintf("Xid %d (%s)", xid, warningXids[xid]))
		default:
			other = xid
		}
	}

	if gravest := cmp.Or(fatal, warning, other); gravest > 0 {
		d.Health.Xid = &gravest
	}
}
