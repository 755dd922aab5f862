package gnmi_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// A fakeSwitch is a stock gRPC server that takes only a username and password.
type fakeSwitch struct {
	gpb.UnimplementedGNMIServer
	encoding gpb.Encoding
	modes    []gpb.SubscriptionMode
	state    atomic.Pointer[[]*gpb.Notification] // What a sync or a sample holds.
	changes  chan *gpb.Notification
}

func (s *fakeSwitch) Capabilities(ctx context.Context, _ *gpb.CapabilityRequest) (*gpb.CapabilityResponse, error) {
	return &gpb.CapabilityResponse{
		SupportedModels: []*gpb.ModelData{{Name: "openconfig-lldp"}}, SupportedEncodings: []gpb.Encoding{gpb.Encoding_ASCII, s.encoding},
	}, checkLogin(ctx)
}

func checkLogin(ctx context.Context) error {
	if header, _ := metadata.FromIncomingContext(ctx); fmt.Sprint(header["username"], header["password"]) != "[noc] [example]" {
		return status.Error(codes.Unauthenticated, "who?")
	}
	return nil
}

func (s *fakeSwitch) Subscribe(stream gpb.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	wanted := request.GetSubscribe().GetSubscription()[0]
	if request.GetSubscribe().GetEncoding() != s.encoding || !slices.Contains(s.modes, wanted.GetMode()) || wanted.GetPath().GetElem()[0].GetName() != "lldp" {
		return status.Error(codes.InvalidArgument, "unsupported")
	}
	send := func(notifications ...*gpb.Notification) {
		for _, n := range notifications {
			_ = stream.Send(&gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_Update{Update: n}})
		}
	}
	if err := checkLogin(stream.Context()); err != nil {
		return err
	}
	send(*s.state.Load()...)
	_ = stream.Send(&gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_SyncResponse{SyncResponse: true}})
	for samples := time.Tick(time.Duration(wanted.GetSampleInterval())); ; {
		select {
		case <-stream.Context().Done():
			return nil
		case n := <-s.changes:
			send(n)
		case <-samples:
			send(*s.state.Load()...)
		}
	}
}

func (s *fakeSwitch) has(t testing.TB, notifications ...string) {
	var state []*gpb.Notification
	for _, spelled := range notifications {
		state = append(state, parse(t, new(gpb.Notification), spelled))
	}
	s.state.Store(&state)
}

func (s *fakeSwitch) serve(t testing.TB) *southbound.Client {
	files := fixture.Certificates(t)("switch")
	identity, err := credentials.NewServerTLSFromFile(files.Cert, files.Key)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.Creds(identity))
	gpb.RegisterGNMIServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	client, err := southbound.NewClient(southbound.Config{TLS: rackvane.TLS{CA: files.CA}, PollInterval: 60 * time.Millisecond},
		rackvane.Target{Address: listener.Addr().String(), Username: "noc", Password: "example"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// view spells what matters of a switch's tables, without the indexes.
func view(snapshot *mib.Snapshot) string {
	local := mib.Get(snapshot, &yang.ComputeLocal{})
	var lines []string
	for row := range mib.All[*yang.ComputeRemote](snapshot) {
		port := mib.Get(snapshot, &yang.ComputePort{Index: row.LocalPortIndex})
		lines = append(lines, fmt.Sprintf("%s %s %s %s %s %#x/%#x gpus=%d/%d", port.GetName(), row.GetChassisId(), row.GetPortId(),
			row.GetSystemName(), row.GetManagementAddress(), row.GetEnabledCapabilities(), row.GetCapabilities(),
			row.GetGraphicsRemaining(), row.GetGraphicsMax()))
	}
	slices.Sort(lines)
	return local.GetName() + " " + local.GetChassisId() + ": " + strings.Join(lines, "; ")
}

func (m *mirror) awaitView(t testing.TB, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		select {
		case err := <-m.ended:
			t.Fatal(err)
		default:
		}
		if got := view(m.last.Load()); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func field(remaining uint32) []byte {
	encoded := compute.Capacity{State: compute.Serving, Graphics: compute.Amount{Max: 800, Remaining: remaining}}.Encode()
	return encoded[:]
}

const (
	leaf1   = "leaf1 02:00:00:00:00:aa: "
	gpu01   = "Ethernet1/1 02:00:00:00:00:01 eth0 gpu01 192.0.2.1 0x10/0x14 gpus=400/800"
	atPort  = "/lldp/interfaces/interface[name=Ethernet1/1]"
	atGPU01 = atPort + "/neighbors/neighbor[id=7]"
	atTLV   = "/custom-tlvs/tlv[type=127][oui=00:00:5E][oui-subtype=42]"

	scalarLocal = "prefix{`/lldp/state`} update{path{`/system-name`} val{string_val:'leaf1'}} " +
		"update{path{`/chassis-id`} val{string_val:'0200.0000.00AA'}} update{path{`/counters/frame-in`} val{uint_val:9}}"
)

var scalarNeighbor = "prefix{`" + atGPU01 + "`} " +
	"update{path{`/state/chassis-id`} val{string_val:'020000000001'}} update{path{`/state/chassis-id-type`} val{string_val:'MAC_ADDRESS'}} " +
	"update{path{`/state/port-id`} val{string_val:'eth0'}} update{path{`/state/system-name`} val{json_val:'\"gpu01\"'}} " +
	"update{path{`/state/management-address`} val{string_val:'192.0.2.1'}} " +
	"update{path{`/capabilities/capability[name=oc-lldp-types:ROUTER]/state/enabled`} val{bool_val:true}} " +
	"update{path{`/capabilities/capability[name=MAC_BRIDGE]/state/enabled`} val{bool_val:false}} " +
	"update{path{`/custom-tlvs/tlv[type=127][oui=00:00:5E][oui-subtype=41]/state/value`} val{bytes_val:'other'}} " + tlvUpdate(400)

func tlvUpdate(remaining uint32) string {
	return fmt.Sprintf("update{path{`%s/state/value`} val{bytes_val:%q}}", atTLV, field(remaining))
}

func jsonNeighbor(subtype, value string) string {
	return `{"id":"7","state":{"id":"7","chassis-id":"02-00-00-00-00-01","port-id":"eth0","system-name":"gpu01","ttl":120,"age":"5"},
		"mgmt-addresses":{"mgmt-address":[{"address":"02:00:00:00:00:01"},{"address":"192.0.2.1"}]},
		"capabilities":{"capability":[{"name":"openconfig-lldp-types:ROUTER","state":{"enabled":true}},{"name":"MAC_BRIDGE"}]},
		"custom-tlvs":{"tlv":[{"type":127,"oui":"00005e","oui-subtype":"` + subtype + `","state":{"value":"` + value + `"}}]}}`
}

func TestASwitchIsReadInEachSpelling(t *testing.T) {
	t.Parallel()
	neighbor := jsonNeighbor("42", base64.StdEncoding.EncodeToString(field(400)))
	lldp := `{"openconfig-lldp:config":{"system-name":"leaf1"},"openconfig-lldp:state":{"chassis-id":"02:00:00:00:00:AA"},
		"openconfig-lldp:interfaces":{"interface":[{"name":"Ethernet1/1","neighbors":{"neighbor":[` + neighbor + `]}},{"name":"Ethernet2"}]}}`
	update := func(path, kind, value string) string {
		return fmt.Sprintf("update{path{`%s`} val{%s:%q}}", path, kind, value)
	}
	for name, tt := range map[string]struct {
		encoding gpb.Encoding
		state    []string
	}{
		"scalars":        {gpb.Encoding_PROTO, []string{scalarLocal, scalarNeighbor}},
		"twice":          {gpb.Encoding_PROTO, []string{scalarLocal, scalarNeighbor, strings.Replace(scalarNeighbor, "id=7", "id=8", 1)}},
		"one document":   {gpb.Encoding_JSON_IETF, []string{update("/openconfig-lldp:lldp", "json_ietf_val", lldp)}},
		"from the root":  {gpb.Encoding_JSON_IETF, []string{update("/", "json_ietf_val", `{"openconfig-lldp:lldp":`+lldp+`}`)}},
		"wrapped entry":  {gpb.Encoding_JSON_IETF, []string{scalarLocal, update(atGPU01, "json_ietf_val", `{"oc:neighbor":[`+neighbor+`]}`)}},
		"list as object": {gpb.Encoding_JSON, []string{scalarLocal, update(atPort+"/neighbors", "json_val", `{"neighbor":{"7":`+neighbor+`}}`)}},
		"hexadecimal":    {gpb.Encoding_JSON, []string{scalarLocal, update(atGPU01, "json_val", jsonNeighbor("0x2A", fmt.Sprintf("%X", field(400))))}},
	} {
		device := &fakeSwitch{encoding: tt.encoding, modes: []gpb.SubscriptionMode{gpb.SubscriptionMode_ON_CHANGE}}
		device.has(t, tt.state...)
		if got, err := device.serve(t).Fetch(patient(t), southbound.Query{}); err != nil || view(got) != leaf1+gpu01 {
			t.Errorf("%s: got %q, %v", name, view(got), err)
		}
	}
}

func TestASwitchIsFollowedOnChange(t *testing.T) {
	t.Parallel()
	device := &fakeSwitch{encoding: gpb.Encoding_PROTO, modes: []gpb.SubscriptionMode{gpb.SubscriptionMode_ON_CHANGE}, changes: make(chan *gpb.Notification, 1)}
	device.has(t, scalarLocal)
	m := follow(t, device.serve(t), southbound.Query{})
	m.awaitView(t, leaf1)
	at := "prefix{`" + atGPU01 + "`} "
	for _, step := range [][2]string{
		{scalarNeighbor, gpu01},
		{at + tlvUpdate(100), strings.Replace(gpu01, "400/", "100/", 1)},
		{at + "update{path{`" + atTLV + "/state/value`} val{bytes_val:'too short'}}", strings.Replace(gpu01, "400/800", "0/0", 1)},
		{"delete{`" + atGPU01 + "`}", ""},
		{scalarNeighbor, gpu01},
		{at + "delete{`" + atTLV + "`} update{path{`/state/system-name`} val{string_val:'\\033x'}}", "Ethernet1/1 02:00:00:00:00:01 eth0 \ufffdx 192.0.2.1 0x10/0x14 gpus=0/0"},
		{at + "atomic:true update{path{`/state/chassis-id`} val{string_val:'serial'}}", "Ethernet1/1 serial    0x0/0x0 gpus=0/0"},
		{"delete{`/lldp/interfaces/interface`}", ""},
	} {
		device.changes <- parse(t, new(gpb.Notification), step[0])
		m.awaitView(t, leaf1+step[1])
	}
}

func TestASampledNeighborAgesOut(t *testing.T) {
	t.Parallel()
	device := &fakeSwitch{encoding: gpb.Encoding_PROTO, modes: []gpb.SubscriptionMode{gpb.SubscriptionMode_SAMPLE}}
	device.has(t, scalarLocal, scalarNeighbor)
	m := follow(t, device.serve(t), southbound.Query{})
	m.awaitView(t, leaf1+gpu01)
	device.has(t, scalarLocal)
	m.awaitView(t, leaf1)
}

func TestASwitchWithoutLLDPSaysSo(t *testing.T) {
	t.Parallel()
	follow(t, new(fakeSwitch).serve(t), southbound.Query{}).awaitEnd(t, "neither rackvane's model nor a working /lldp")
}
