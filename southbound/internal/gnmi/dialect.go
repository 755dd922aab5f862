package gnmi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
)

// A topic is something that a switch is asked for, in a subscription of its own.
type topic struct {
	// top is the container that holds its data.
	top string
	// paths are the ways to ask for it, the likeliest first. Spaces separate those
	// that are asked for together.
	paths []string
	// lastMode is the last that will do: counters are of no use on change.
	lastMode mode
}

const (
	ecnPath = "/qos/interfaces/interface/output/queues/queue/state/ecn-marked-pkts"
	pfcPath = "/qos/interfaces/interface/switch-priority/state/counters"
)

var (
	lldpTopic = &topic{
		top: "lldp", lastMode: onChange,
		paths: []string{"/lldp", "/lldp/interfaces", "/lldp/interfaces/interface"},
	}
	lldpStateTopic = &topic{top: "lldp", lastMode: onChange, paths: []string{"/lldp/state"}}
	systemTopic    = &topic{top: "system", lastMode: onChange, paths: []string{"/system/state/hostname", "/system/state"}}

	interfacesTopic = &topic{
		top: "interfaces", lastMode: fastestSamples,
		paths: []string{"/interfaces", "/interfaces/interface", "/interfaces/interface/state"},
	}
	qosTopic = &topic{
		top: "qos", lastMode: fastestSamples,
		paths: []string{ecnPath + " " + pfcPath, ecnPath, "/qos/interfaces"},
	}
)

// A mode is a way to be kept current. The next is tried only if one is refused.
// Samples come first, since Junos leaves leaves out on change and does not say so.
type mode int

const (
	timedSamples   mode = iota
	fastestSamples      // At the device's own least interval, if it refuses ours.
	onChange
)

// An origin is a way to say that a path is OpenConfig's.
type origin int

const (
	originInPath origin = iota
	noOrigin
	originInPrefix // With a target, without which SONiC's older releases take nothing.
	numOrigins
)

// A dialect is one way to subscribe to a topic.
type dialect struct {
	origin   origin
	encoding gpb.Encoding
	paths    string
	mode     mode
}

// dialects returns those in which a switch may give a topic. The first suits most,
// and the others follow by how far they stray from it.
func (t *topic) dialects(offered []gpb.Encoding) []dialect {
	// PROTO works on Junos, which does not offer it. JSON is what every target must have.
	encodings := []gpb.Encoding{gpb.Encoding_PROTO, gpb.Encoding_JSON_IETF, gpb.Encoding_JSON}
	if slices.Contains(offered, gpb.Encoding_JSON) && !slices.Contains(offered, gpb.Encoding_JSON_IETF) {
		encodings = []gpb.Encoding{gpb.Encoding_PROTO, gpb.Encoding_JSON}
	}

	var all []dialect
	for o := range numOrigins {
		for _, encoding := range encodings {
			all = append(all, t.dialectsLike(dialect{origin: o, encoding: encoding})...)
		}
	}

	distance := func(d dialect) int {
		return int(d.origin) + slices.Index(encodings, d.encoding) + slices.Index(t.paths, d.paths)
	}
	slices.SortStableFunc(all, func(a, b dialect) int { return cmp.Compare(distance(a), distance(b)) })
	return all
}

// dialectsLike returns those with the origin and the encoding of another topic's.
func (t *topic) dialectsLike(other dialect) (all []dialect) {
	for _, paths := range t.paths {
		all = append(all, dialect{origin: other.origin, encoding: other.encoding, paths: paths})
	}
	return all
}

func (d dialect) request(interval time.Duration) *gpb.SubscriptionList {
	const openConfig = "openconfig"
	list := &gpb.SubscriptionList{Encoding: d.encoding}
	if d.origin == originInPrefix {
		list.Prefix = &gpb.Path{Origin: openConfig, Target: "OC-YANG"}
	}

	for spelled := range strings.FieldsSeq(d.paths) {
		wanted := &gpb.Subscription{Path: new(gpb.Path), Mode: gpb.SubscriptionMode_SAMPLE}
		for name := range strings.SplitSeq(spelled[1:], "/") {
			wanted.Path.Elem = append(wanted.Path.Elem, &gpb.PathElem{Name: name})
		}
		if d.origin == originInPath {
			wanted.Path.Origin = openConfig
		}

		switch d.mode {
		case timedSamples:
			wanted.SampleInterval = uint64(interval)
		case onChange:
			wanted.Mode = gpb.SubscriptionMode_ON_CHANGE
		}
		list.Subscription = append(list.Subscription, wanted)
	}
	return list
}

func (d dialect) String() string {
	return fmt.Sprintf("%s, %s, in %v, %s", d.paths,
		[...]string{"origin openconfig", "no origin", "origin openconfig in the prefix"}[d.origin], d.encoding,
		[...]string{"sampled", "sampled at its own interval", "on change"}[d.mode])
}
