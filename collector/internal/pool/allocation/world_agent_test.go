package allocation

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/grant"
)

// A simAgent is a machine that lends hardware, and is a host.
type simAgent struct {
	*world
	chassis string
	simSettings
	simFolder
	copied simFolder // What an operator may put back.

	keeper *grant.Keeper
	keys   []grant.Key // Those of its records, in order.
	jobs   []job
}

type simSettings struct {
	name   string
	device string // Empty if the settings have none.
	needs  []grant.Need
}

// A simFolder is a state folder.
type simFolder struct {
	guid    string
	epoch   uint64
	records map[grant.Key]grant.Record
	claims  map[string]simClaim // By device and hardware.
}

// A simClaim is the back end's licence to wipe.
type simClaim struct {
	grant    grant.Ref
	exported bool
}

func (f simFolder) clone() simFolder {
	f.records, f.claims = maps.Clone(f.records), maps.Clone(f.claims)
	return f
}

// A job has begun, and reaches the hardware and then the keeper at later times.
type job struct {
	order  grant.Order
	acted  bool
	result string
	err    error
}

// A simReport is an agent's tables. Of an attachment it has the GUID and the status.
type simReport struct {
	Agent
	entities, attachments []Report
}

func newSimAgent(w *world, name string) *simAgent {
	a := &simAgent{world: w, chassis: name, simSettings: simSettings{name: name, device: "ssd0"}}
	a.simFolder = a.emptyFolder()
	a.copied = a.clone()
	return a
}

func (a *simAgent) emptyFolder() simFolder {
	return simFolder{guid: a.chassis + a.unique(), records: map[grant.Key]grant.Record{}, claims: map[string]simClaim{}}
}

func (a *simAgent) SaveEpoch(epoch uint64) error {
	return a.store("an epoch", func() { a.epoch = epoch })
}

func (a *simAgent) SaveRecord(r grant.Record) error {
	what := [...]string{grant.Device: "on a device", grant.Host: "on a host"}[r.Side]
	return a.store(what, func() {
		a.records[r.Key] = r
		if !slices.Contains(a.keys, r.Key) {
			a.keys = append(a.keys, r.Key)
		}
	})
}

func (a *simAgent) restart() {
	a.keys = slices.SortedFunc(maps.Keys(a.records), func(a, b grant.Key) int {
		return cmp.Or(cmp.Compare(a.Side, b.Side), cmp.Compare(a.Entity, b.Entity))
	})
	a.keeper, a.jobs = grant.NewKeeper(a, a.epoch, slices.Collect(maps.Values(a.records))), nil
	a.changed()
}

// reboot loses what the kernel held, too. Data stays until it is wiped.
func (a *simAgent) reboot() {
	for _, h := range a.hardware {
		h.channels = slices.DeleteFunc(h.channels, func(c channel) bool { return strings.HasPrefix(c.host, a.chassis) })
		if h.lender == a {
			h.token = ""
		}
	}
	a.restart()
}

func (a *simAgent) deviceGUID(device string) string { return a.guid + "/" + device }

// places returns the entities that the agent lists, and then those that it only has a grant of.
func (a *simAgent) places() (places []grant.Place) {
	for _, h := range a.hardware {
		if h.lender != a || a.device == "" {
			continue
		}
		p := grant.Place{Device: a.device, Name: h.name}
		if !a.anonymous {
			p.Identity = "serial" + h.name
		}
		places = append(places, p)
	}

	for _, key := range a.keys {
		if r := a.records[key]; key.Side == grant.Device && r.Place.Device != a.device {
			places = append(places, r.Place)
		}
	}
	return places
}

func (a *simAgent) guidOf(p grant.Place) string { return a.deviceGUID(p.Device) + "/" + p.Name }

func (a *simAgent) reportTo(m *simManager) message {
	report := simReport{Agent: Agent{GUID: a.guid, Name: a.name, Node: a.chassis, Host: true, Reachable: true, Epoch: a.keeper.Epoch(), Needs: a.needs}}
	for _, p := range a.places() {
		h, guid := a.hardwareNamed(p.Name), a.guidOf(p)
		r := Report{
			GUID: guid, Name: p.Name, Device: a.deviceGUID(p.Device), DeviceName: p.Device, Kind: a.statedKind(),
			Identity: p.Identity, Missing: p.Device != a.device || h.away, CutsOff: h.cutsOff,
			Status: a.keeper.Status(grant.Key{Side: grant.Device, Entity: guid}),
		}
		if r.Missing {
			r.Fault, h.hasFailed = "missing", true
		}
		report.entities = append(report.entities, r)
	}

	for _, key := range a.keys {
		if key.Side == grant.Host {
			report.attachments = append(report.attachments, Report{GUID: key.Entity, Status: a.keeper.Status(key)})
		}
	}
	return message{agent: a, manager: m, report: report}
}

// changed begins what the keeper has for the hardware, and tells the managers.
func (a *simAgent) changed() {
	for _, key := range a.keys {
		if order, ok := a.keeper.Begin(key); ok {
			a.jobs = append(a.jobs, job{order: order})
		}
	}
	for _, m := range a.managers {
		a.flying = append(a.flying, a.reportTo(m))
	}
}

func (a *simAgent) accept(epoch uint64, order grant.Order) {
	if order.Side == grant.Device {
		places := a.places()
		i := slices.IndexFunc(places, func(p grant.Place) bool { return a.guidOf(p) == order.Entity })
		if i < 0 {
			return
		}
		order.Place = places[i]
	} else if order.Host != a.guid {
		return
	}

	if stored := a.records[order.Key]; a.unfenced && !order.Release && (stored.Release || stored.Generation != order.Generation) {
		delete(a.records, order.Key)
		clear(a.claims)
		a.epoch = 0
		a.restart()
	}

	switch err := a.keeper.Accept(epoch, order); {
	case errors.Is(err, errCrash):
		a.restart()
	case err != nil:
		a.seen["refusal"]++
	default:
		a.changed()
	}
}

// work takes one of the agent's jobs one stage further.
func (a *simAgent) work() {
	if len(a.jobs) == 0 {
		return
	}

	i := a.IntN(len(a.jobs))
	if j := &a.jobs[i]; !j.acted {
		j.acted, j.err = true, errors.New("failed")
		if !a.mishap(20, "hardware error") {
			j.result, j.err = a.carryOut(j.order)
		}
		return
	}

	done := a.jobs[i]
	a.jobs = slices.Delete(a.jobs, i, i+1)
	if errors.Is(a.keeper.Finish(done.order, done.result, done.err), errCrash) {
		a.restart()
	} else {
		a.changed()
	}
}

// carryOut is the back end. Beyond its claims it does as it is told, and so
// shows any order that it should not have got.
func (a *simAgent) carryOut(o grant.Order) (string, error) {
	c := channel{grant: o.Subject(), host: o.Host}
	if o.Side == grant.Host {
		h := a.hardwareNamed(o.Entity[len(o.Entity)-1:])
		if o.Release {
			h.channels = without(h.channels, c)
			return "", nil
		}
		return "local", a.attach(h, c, o.Token)
	}

	h, name := a.hardwareNamed(o.Place.Name), o.Place.Device+"/"+o.Place.Name
	if o.Identity != "" && o.Place.Device == a.device && !h.away {
		if outdated := a.claims[name].grant; outdated != c.grant && outdated == h.admitted.grant {
			a.revoke(h, h.admitted, false)
		}
		maps.DeleteFunc(a.claims, func(_ string, other simClaim) bool { return other.grant == c.grant })
		a.claims[name] = simClaim{grant: c.grant, exported: true}
	}

	switch claim := a.claims[name]; {
	case o.Place.Device != a.device || h.away:
		return "", errors.New("missing")
	case o.Release && claim.grant == c.grant:
		a.revoke(h, c, claim.exported)
		delete(a.claims, name)
	case o.Release:
	case claim.grant != c.grant && claim != simClaim{}:
		return "", errors.New("held")
	default:
		a.claims[name] = simClaim{grant: c.grant, exported: true}
		h.admitted, h.token = c, o.Token
		return "handle", nil
	}
	return "", nil
}
