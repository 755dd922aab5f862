package gnmi_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (r *rig) put(rows ...yang.Row) {
	r.store.Update(func(txn *mib.Txn) {
		for _, row := range rows {
			txn.Put(row)
		}
	})
}

func (r *rig) delete(row yang.Row) { r.store.Update(func(txn *mib.Txn) { txn.Delete(row) }) }

func (r *rig) listen(t testing.TB, list string) listener {
	t.Helper()
	return listen(patient(t), t, r.stock(t, r.issue("nms")), list)
}

func port(index uint32, name string) *yang.ComputePort {
	return &yang.ComputePort{Index: &index, Name: &name}
}

const (
	names = "encoding:PROTO subscription{path{`/compute/port/name`} "
	eth0  = "/compute/port[index=1]/name=eth0"
	eth1  = "/compute/port[index=2]/name=eth1"
)

func withPort(r *rig) { r.put(port(1, "eth0")) }

func TestOnceSyncsAndCloses(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	r.listen(t, "mode:ONCE "+names+"}").expect(eth0, "sync", "EOF")
	r.listen(t, "mode:ONCE updates_only:true "+names+"}").expect("sync", "EOF")
	r.listen(t, "mode:ONCE subscription{path{`/compute/port/name`}}").expect(`/compute/port[index=1]/name=json:"eth0"`)
	r.listen(t, "mode:ONCE encoding:JSON_IETF prefix{origin:'openconfig' `/compute`} subscription{path{`/.../index`}}").
		expect("openconfig:/compute/port[index=1]/index=ietf:1")
	r.listen(t, "mode:ONCE "+names+"} subscription{path{`/compute/port[index=1]`}}").
		expect("/compute/port[index=1]/index=1 "+eth0, "sync")
}

func TestPollSyncsEachTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	l := r.listen(t, "mode:POLL "+names+"}")
	l.expect(eth0, "sync")
	poll := func(lines ...string) {
		t.Helper()
		if err := l.Send(parse(t, new(gpb.SubscribeRequest), "poll{}")); err != nil {
			t.Fatal(err)
		}
		l.expect(lines...)
	}
	poll(eth0, "sync")
	r.put(port(2, "eth1"))
	r.delete(port(1, ""))
	poll(eth1, "-/compute/port[index=1]/name", "sync")
	if err := l.CloseSend(); err != nil {
		t.Fatal(err)
	}
	l.expect("EOF")
}

func TestOnChangeSendsARowsChangesTogether(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"ON_CHANGE", "TARGET_DEFINED"} {
		r := newRig(t)
		l := r.listen(t, "encoding:PROTO subscription{path{`/compute/port[index=1]`} mode:"+mode+"} subscription{path{`/compute/member`}}")
		if err := l.CloseSend(); err != nil {
			t.Fatal(err)
		}
		l.expect("sync")
		r.put(port(1, "eth0"), port(2, "eth1"))
		l.expect("/compute/port[index=1]/index=1 " + eth0)
		r.put(&yang.ComputePort{Index: new(uint32(1)), Up: new(true)})
		l.expect("-/compute/port[index=1]/name /compute/port[index=1]/up=true")
		r.delete(port(1, ""))
		l.expect("-/compute/port[index=1]")
	}
}

func TestUpdatesOnlySyncsFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	l := r.listen(t, "updates_only:true "+names+"}")
	l.expect("sync")
	r.put(port(2, "eth1"))
	l.expect(eth1)
}

func TestSamplesAndHeartbeatsRepeat(t *testing.T) {
	t.Parallel()
	for _, schedule := range []string{
		"mode:SAMPLE",
		"mode:SAMPLE sample_interval:50000000 suppress_redundant:true heartbeat_interval:100000000",
		"mode:ON_CHANGE heartbeat_interval:50000000",
	} {
		r := newRig(t, withPort)
		l := r.listen(t, names+schedule+"}")
		l.expect(eth0, "sync", eth0, eth0)
		r.delete(port(1, ""))
		l.expectAfter(eth0, "-/compute/port[index=1]/name")
	}
}

func TestSuppressedSamplesSendOnlyChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort, func(r *rig) { r.put(&yang.ComputeLocal{Name: new("n")}) })
	const tick = "/compute/local/name=n" // Shows that samples have been taken.
	l := r.listen(t, names+"mode:SAMPLE suppress_redundant:true} subscription{path{`/compute/local`} mode:SAMPLE}")
	l.expect(eth0, tick, "sync", tick, tick, tick)
	r.put(port(2, "eth1"))
	l.expectAfter(tick, eth1)
}

func TestPollsGetNewCountersAndChangesThoseHeldBack(t *testing.T) {
	t.Parallel()
	counted := func(octets uint64) yang.Row {
		return &yang.ComputePortCounters{Index: new(uint32(1)), InOctets: &octets}
	}
	var samples atomic.Uint64
	r := newRig(t, withPort, func(r *rig) {
		r.put(counted(0))
		r.source.Sampler = func(own *mib.Snapshot) *mib.Snapshot {
			txn := own.Begin()
			txn.Put(counted(samples.Add(1)))
			return txn.Snapshot()
		}
	})

	const path, value = "path{`/compute/port-counters/in-octets`}", "/compute/port-counters[index=1]/in-octets="
	r.listen(t, "encoding:PROTO subscription{"+path+" mode:ON_CHANGE}").expect(value+"0", "sync")
	r.listen(t, "mode:ONCE "+names+"}").expect(eth0, "sync") // Takes no sample.
	r.listen(t, "mode:ONCE encoding:PROTO subscription{"+path+"}").expect(value+"1", "sync")
	if got := get(t, r.stock(t, r.issue("nms")), "encoding:PROTO "+path); !slices.Equal(got, []string{value + "2"}) {
		t.Errorf("Get gives %q", got)
	}
	r.listen(t, "encoding:PROTO subscription{"+path+" mode:SAMPLE}").expect(value+"3", "sync", value+"4")
}

func TestTargets(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	r.store.Publish("a", fixture.Snapshot(port(2, "eth1")))
	r.listen(t, "mode:ONCE prefix{target:'a'} "+names+"}").expect("a@"+eth1, "sync")
	r.listen(t, "mode:ONCE prefix{target:'east'} "+names+"}").expect("east@"+eth0, "sync")
	r.listen(t, "mode:ONCE prefix{target:'b'} "+names+"}").expect("NotFound")

	all, waiting := r.listen(t, "prefix{target:'*'} "+names+"}"), r.listen(t, "prefix{target:'b'} "+names+"}")
	all.expect("a@"+eth1, "sync")
	waiting.expect("sync")
	r.store.Publish("b", fixture.Snapshot(port(1, "eth0")))
	all.expect("b@" + eth0)
	waiting.expect("b@" + eth0)
	r.store.Publish("a", nil)
	all.expect("-a@/compute/port[index=2]/name")

	agent := newRig(t, withPort, func(r *rig) { r.source.Role, r.source.Name = "agent", "gpu01" })
	agent.listen(t, "mode:ONCE prefix{target:'any'} "+names+"}").expect("any@" + eth0)
	agent.listen(t, "mode:ONCE prefix{target:'*'} "+names+"}").expect("gpu01@" + eth0)
}

func TestBadSubscriptions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.stock(t, r.issue("nms"))
	schedules := ""
	for i := range 17 {
		schedules += fmt.Sprintf("subscription{path{} mode:SAMPLE sample_interval:%d000000000}", i+1)
	}
	for list, want := range map[string]string{
		"":                                    "InvalidArgument",
		"mode:7 subscription{}":               "InvalidArgument",
		"subscription{mode:7}":                "InvalidArgument",
		"encoding:ASCII subscription{}":       "Unimplemented",
		"use_models{name:'x'} subscription{}": "Unimplemented",
		"subscription{mode:SAMPLE sample_interval:10}":                          "InvalidArgument",
		"subscription{heartbeat_interval:10}":                                   "InvalidArgument",
		"subscription{path{`/compute/port[index=first]`}}":                      "InvalidArgument",
		"subscription{path{`/compute/port`}} subscription{path{`/interfaces`}}": "Unimplemented",
		"mode:ONCE subscription{path{`/compute/port/colour`}}":                  "Unimplemented",
		"mode:POLL subscription{path{origin:'native' `/compute`}}":              "Unimplemented",
		"subscription{path{`/ietf-network:networks`}}":                          "Unimplemented",
		"subscription{path{`/compute/port[index=9]`}}":                          "sync",
		schedules: "InvalidArgument",
		"subscription{mode:SAMPLE sample_interval:18446744073709551615}": "sync",
	} {
		listen(patient(t), t, client, list).expect(want)
	}
	for _, second := range []string{"poll{}", "subscribe{subscription{}}"} {
		l := listen(patient(t), t, client, "subscription{}")
		if err := l.Send(parse(t, new(gpb.SubscribeRequest), second)); err != nil {
			t.Fatal(err)
		}
		l.expect("sync", "InvalidArgument")
	}
}

func TestGet(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	r.put(&yang.ComputeLocal{CapacityChanges: new(uint64(1 << 60))}, &yang.ComputeConfig{Offer: new(true)})
	r.store.Publish("a", fixture.Snapshot(port(2, "eth1")))
	r.store.Publish("b", fixture.Snapshot(&yang.ComputeLocal{Name: new("b")}))
	client := r.stock(t, r.issue("nms"))
	for request, want := range map[string][]string{
		"path{`/compute/local`}":                                      {`/compute/local=json:{"capacity-changes":1152921504606846976}`},
		"path{`/compute/local`} encoding:JSON_IETF":                   {`/compute/local=ietf:{"rackvane-compute:capacity-changes":"1152921504606846976"}`},
		"path{`/compute/port`}":                                       {`/compute/port[index=1]=json:{"index":1,"name":"eth0"}`},
		"path{`/compute/port`} encoding:PROTO":                        {"/compute/port[index=1]/index=1 " + eth0},
		"path{`/compute`} type:CONFIG":                                {`/compute=json:{"config":{"offer":true}}`},
		"type:CONFIG encoding:JSON_IETF":                              {`/=ietf:{"rackvane-compute:compute":{"config":{"offer":true}}}`},
		"prefix{target:'*'} path{`/.../name`} encoding:PROTO":         {"a@" + eth1, "b@/compute/local/name=b"},
		"prefix{target:'a'} path{`/`}":                                {`a@/=json:{"compute":{"port":[{"index":2,"name":"eth1"}]}}`},
		"prefix{`/compute`} path{`/port/name`} path{`/config/offer`}": {`/compute/port[index=1]/name=json:"eth0"`, "/compute/config/offer=json:true"},

		"path{`/compute/port[index=9]`}":              {"NotFound"},
		"path{`/compute/local/name`}":                 {"NotFound"},
		"path{`/interfaces`}":                         {"Unimplemented"},
		"path{`/compute/config`} type:STATE":          {"NotFound"},
		"prefix{target:'c'}":                          {"NotFound"},
		"use_models{name:'rackvane-topology'} path{}": {"NotFound"},
		"encoding:BYTES":                              {"Unimplemented"},
		"path{`/compute/port[name=eth0]`}":            {"InvalidArgument"},
	} {
		if got := get(t, client, request); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", request, got, want)
		}
	}
}

func TestGetCountsAsConfigurationOnlyWhatCanBeSet(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { delete(r.source.Editors, yang.TableFor[*yang.ComputeConfig]()) })
	r.put(&yang.ComputeConfig{Offer: new(true)})
	r.store.Publish("a", r.store.Snapshot(mib.Self))
	client := r.stock(t, r.issue("nms"))
	for request, want := range map[string]string{
		"path{`/compute/config`} type:CONFIG":                    "NotFound",
		"path{`/compute/config`} type:STATE":                     `/compute/config=json:{"offer":true}`,
		"prefix{target:'a'} path{`/compute/config`} type:CONFIG": `a@/compute/config=json:{"offer":true}`,
	} {
		if got := get(t, client, request); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, want %q", request, got, want)
		}
	}
}

func TestGetWalksAView(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.put(&yang.TopologyNode{Id: new("a"), Name: new("gpu01")}, &yang.TopologyNode{Id: new("b")})
	client := r.stock(t, r.issue("nms"))
	response, err := client.Get(patient(t), parse(t, new(gpb.GetRequest), "path{`/ietf-network:networks/network/node[node-id=b]/node-id`} encoding:JSON_IETF"))
	if err != nil {
		t.Fatal(err)
	}
	for _, update := range response.GetNotification()[0].GetUpdate() {
		if path := update.GetPath().GetElem(); path[1].GetKey()["network-id"] == "" || string(update.GetVal().GetJsonIetfVal()) != `"b"` {
			t.Errorf("got %v", update)
		}
	}
	for request, want := range map[string]string{
		"path{`/networks/network/node[node-id=c]`}":      "NotFound",
		"path{`/networks/network/node[node-id=a]/name`}": `/networks/network[network-id=rackvane:joined]/node[node-id=a]/rackvane-network:name=json:"gpu01"`,
		"path{`/networks/network/node[node-id=a]`}":      `/networks/network[network-id=rackvane:joined]/node[node-id=a]=json:{"ietf-network:node-id":"a","rackvane-network:name":"gpu01"}`,
		"path{`/networks`} encoding:PROTO":               "Unimplemented",
		strings.Repeat("path{`/networks`}", 9):           "InvalidArgument",
	} {
		if got := get(t, client, request); got[0] != want {
			t.Errorf("%s gives %s, want %s", request, got, want)
		}
	}
}

// get returns a line for each notification, or the status code.
func get(t testing.TB, client gpb.GNMIClient, request string) (lines []string) {
	t.Helper()
	response, err := client.Get(patient(t), parse(t, new(gpb.GetRequest), request))
	if err != nil {
		return []string{status.Code(err).String()}
	}
	for _, n := range response.GetNotification() {
		lines = append(lines, describe(n))
	}
	return lines
}
