package netconf

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/datastore"
	"github.com/rackvane/rackvane/yang"
)

// A memoryEditor is a running configuration that is not stored.
type memoryEditor struct {
	store  *mib.Store
	before func() // May be nil.
}

func (e *memoryEditor) Edit(_ context.Context, edit mib.Edit) (err error) {
	if e.before != nil {
		e.before()
	}
	e.store.Update(func(txn *mib.Txn) {
		var after *mib.Snapshot
		if after, err = edit.Apply(txn.Snapshot()); err == nil {
			txn.Follow(mib.Delta{Before: txn.Snapshot(), After: after})
		}
	})
	return err
}

func sampleRows() *mib.Snapshot {
	return fixture.Snapshot(
		&yang.ComputeConfig{Offer: new(true)},
		&yang.TopologyAddedTarget{Address: new("a:1"), Protocol: yang.TargetProtocolGnmi, Username: new("u")},
		&yang.TopologyNode{Id: new("n1"), Name: new("gpu01"), Domain: new("east"), State: yang.ComputeStateServing},
		&yang.TopologyNode{Id: new("n2"), Name: new("leaf1"), Domain: new("east")},
	)
}

func testConfig(t testing.TB) (Config, *memoryEditor) {
	keyring, err := auth.NewKeyring(rackvane.TLS{}, []rackvane.User{{Name: "admin", Role: "admin", Password: "pw"}, {Name: "reader", Password: "pw"}})
	if err != nil {
		t.Fatal(err)
	}
	key, err := StoredHostKey(filepath.Join(t.TempDir(), "key.json"))
	if err != nil {
		t.Fatal(err)
	}
	editor := &memoryEditor{store: new(mib.Store)}
	editor.store.Publish(mib.Self, sampleRows())
	editors := map[*yang.Table]mib.Editor{yang.TableFor[*yang.ComputeConfig](): editor, yang.TableFor[*yang.TopologyAddedTarget](): editor}
	return Config{Store: editor.store, Datastore: datastore.New(editors), Keyring: keyring, HostKey: key, Networks: true, Log: slog.New(slog.DiscardHandler)}, editor
}

// unconnected returns a server whose sessions are driven without SSH.
func unconnected(t testing.TB) (*Server, *memoryEditor) {
	cfg, editor := testConfig(t)
	server, err := New(cfg, nil)
	if err != nil {
		t.Fatal(err)
	}
	return server, editor
}

func (s *Server) testSession(user string) *session {
	made := s.newSession(s.Keyring.ByPassword(user, "pw"), "127.0.0.1", nil, func() {})
	made.framer.Chunked = true
	return made
}

func rpc(operation string) string {
	return `<rpc message-id="7" xmlns="` + wire.Base.Namespace + `" xmlns:nc="` + wire.Base.Namespace + `">` + operation + `</rpc>`
}

const (
	target = "<target><running/></target>"
	lock   = "<lock>" + target + "</lock>"
	ok     = "<ok/>"
)

func editConfig(options, config string) string {
	return "<edit-config>" + target + options + "<config>" + config + "</config></edit-config>"
}

func (s *session) raw(message string) string {
	var reply strings.Builder
	_ = datatree.WriteXML(&reply, s.answer(context.Background(), []byte(message)))
	return reply.String()
}

// ask returns the content of the reply to an operation.
func (s *session) ask(operation string) string {
	_, content, _ := strings.Cut(s.raw(rpc(operation)), ">")
	return strings.TrimSuffix(content, "</rpc-reply>")
}

func errorTag(reply string) string {
	_, rest, _ := strings.Cut(reply, "<error-tag>")
	tag, _, _ := strings.Cut(rest, "<")
	return tag
}

var filters = func() []struct{ name, filter, want string } {
	topology := func(s string) string { return `<topology xmlns="urn:rackvane:topology">` + s + `</topology>` }
	const (
		n1 = "<node><id>n1</id><name>gpu01</name><domain>east</domain><state>serving</state></node>"
		n2 = "<node><id>n2</id><name>leaf1</name><domain>east</domain></node>"
	)
	return []struct{ name, filter, want string }{
		{name: "empty", filter: "", want: ""},
		{name: "selection", filter: topology("<node/>"), want: topology(n1 + n2)},
		{name: "no namespace", filter: `<topology xmlns=""><node> </node></topology>`, want: topology(n1 + n2)},
		{name: "the envelope's namespace", filter: `<topology><node/></topology>`, want: topology(n1 + n2)},
		{name: "prefixes", filter: `<t:topology xmlns:t="urn:rackvane:topology"><t:node/></t:topology>`, want: topology(n1 + n2)},
		{name: "another namespace", filter: `<topology xmlns="urn:other"/>`, want: ""},
		{name: "unknown element", filter: topology("<nodes/>"), want: ""},
		{name: "content match", filter: topology("<node><name>\n leaf1\n</name></node>"), want: topology(n2)},
		{name: "all matches must hold", filter: topology("<node><name>leaf1</name><id>n1</id></node>"), want: ""},
		{
			name:   "match and selection",
			filter: topology("<node><name>gpu01</name><state/></node>"),
			want:   topology("<node><id>n1</id><name>gpu01</name><state>serving</state></node>"),
		},
		{
			name:   "entries without the leaf go",
			filter: topology("<node><state/></node>"),
			want:   topology("<node><id>n1</id><state>serving</state></node>"),
		},
		{
			name:   "union",
			filter: topology("<node><id>n2</id></node>") + topology("<node><id/></node><node><id>n2</id></node>"),
			want:   topology("<node><id>n1</id></node>" + n2),
		},
		{name: "attribute match", filter: topology(`<node id="n1"/>`), want: ""},
		{name: "below a leaf", filter: topology("<node><name><x/></name></node>"), want: ""},
		{
			name:   "nested lists and an augmentation",
			filter: `<networks><network><network-id>east</network-id><node><compute><state>serving</state></compute></node></network></networks>`,
			want: `<networks xmlns="urn:ietf:params:xml:ns:yang:ietf-network"><network><network-id>east</network-id><node><node-id>n1</node-id>` +
				`<compute xmlns="urn:rackvane:network"><state>serving</state></compute></node></network></networks>`,
		},
		{name: "nothing in a nested list", filter: `<networks><network><node><node-id>n3</node-id></node></network></networks>`, want: ""},
	}
}()

func TestSubtreeFilters(t *testing.T) {
	server, _ := unconnected(t)
	for _, test := range filters {
		want := strings.Replace("<data>"+test.want+"</data>", "<data></data>", "<data/>", 1)
		if got := server.testSession("reader").ask("<get><filter>" + test.filter + "</filter></get>"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, want)
		}
	}
}

func added(attribute, leaves string) string {
	if attribute != "" {
		attribute = ` nc:operation="` + attribute + `"`
	}
	return `<topology xmlns="urn:rackvane:topology"><added-target` + attribute + `>` + leaves + `</added-target></topology>`
}

const (
	existing = "<address>a:1</address>"
	another  = "<address>b:2</address><protocol>snmp</protocol>"
	byNone   = "<default-operation>none</default-operation>"
)

var edits = []struct{ name, operation, want string }{
	{name: "merge", operation: editConfig("", added("", existing+"<auth>x</auth>")), want: "true a:1 gnmi u x"},
	{
		name:      "key last, space around an enum",
		operation: editConfig("", added("", "<protocol>\n snmp\n</protocol>"+existing)),
		want:      "true a:1 snmp u",
	},
	{name: "replace", operation: editConfig("", added("replace", existing+"<protocol>snmp</protocol>")), want: "true a:1 snmp"},
	{name: "create", operation: editConfig("", added("create", another+"<password>hidden</password>")), want: "true a:1 gnmi u b:2 snmp"},
	{name: "delete", operation: editConfig("", added("delete", existing)), want: "true"},
	{
		name:      "unqualified operation",
		operation: editConfig("", `<topology><added-target operation="delete">`+existing+`</added-target></topology>`),
		want:      "true",
	},
	{name: "remove what is absent", operation: editConfig("", added("remove", another)), want: "true a:1 gnmi u"},
	{name: "delete a leaf", operation: editConfig("", added("", existing+`<username nc:operation="delete"/>`)), want: "true a:1 gnmi"},
	{
		name:      "create a leaf",
		operation: editConfig(byNone, added("", existing+`<username>v</username><auth nc:operation="create">x</auth>`)),
		want:      "true a:1 gnmi u x",
	},
	{
		name:      "replace a root",
		operation: editConfig("", `<topology nc:operation="replace"><added-target>`+another+`</added-target></topology>`),
		want:      "true b:2 snmp",
	},
	{name: "delete a root", operation: editConfig("", `<compute nc:operation="delete"/>`), want: "a:1 gnmi u"},
	{
		name:      "replace everything",
		operation: editConfig("<default-operation>replace</default-operation>", added("", another)),
		want:      "b:2 snmp",
	},
	{
		name:      "copy-config",
		operation: "<copy-config>" + target + "<source><config>" + added("", another) + "</config></source></copy-config>",
		want:      "b:2 snmp",
	},
	{
		name:      "clear",
		operation: editConfig(`<clear xmlns="urn:rackvane:netconf">/topology/added-target</clear>`, added("", another)),
		want:      "true b:2 snmp",
	},
}

func configuration(snapshot *mib.Snapshot) string {
	var values []string
	for table := range yang.Tables() {
		for _, row := range snapshot.Rows(table) {
			for _, leaf := range datatree.AppendLeaves(nil, row, table.Columns) {
				if table.Config {
					values = append(values, leaf.Value)
				}
			}
		}
	}
	return strings.Join(values, " ")
}

func TestEdits(t *testing.T) {
	server, _ := unconnected(t)
	for _, test := range edits {
		server.Store.Publish(mib.Self, sampleRows())
		reply := server.testSession("admin").ask(test.operation)
		if got := configuration(server.Store.Snapshot(mib.Self)); reply != ok || got != test.want {
			t.Errorf("%s: %s left %q, want %q", test.name, reply, got, test.want)
		}
		if reply := server.testSession("reader").ask(test.operation); errorTag(reply) != "access-denied" {
			t.Errorf("%s by a reader: %s", test.name, reply)
		}
	}
}

// afterGood is an edit whose first part is sound, and must not be applied.
func afterGood(config string) string {
	return rpc(editConfig("", "<compute><config><offer>false</offer></config></compute>"+config))
}

var refused = []struct{ tag, message string }{
	{"malformed-message", ""},
	{"malformed-message", "hello"},
	{"malformed-message", rpc("<get>")},
	{"malformed-message", rpc("<get/>") + rpc("<get/>")},
	{"malformed-message", `<!DOCTYPE rpc [<!ENTITY a "b">]>` + rpc("<get/>")},
	{"malformed-message", `<?xml version="1.0" encoding="ISO-8859-1"?>` + rpc("<get/>")},
	{"malformed-message", `<rpc message-id="1" message-id="2"><get/></rpc>`},
	{"malformed-message", afterGood(added("", another+"<password>a&hidden;</password>"))},
	{"malformed-message", afterGood(added("", another+"<username>&#1;</username>"))},
	{"too-big", rpc(strings.Repeat("<a>", wire.MaxDepth) + strings.Repeat("</a>", wire.MaxDepth))},
	{"too-big", rpc("<get><filter>" + strings.Repeat("<a/>", maxFilterElements+1) + "</filter></get>")},
	{"unknown-element", "<hello/>"},
	{"unknown-namespace", `<rpc message-id="1" xmlns="urn:other"><get/></rpc>`},
	{"missing-attribute", "<rpc><get/></rpc>"},
	{"missing-element", rpc("")},
	{"unknown-element", rpc("<get/><get/>")},
	{"operation-not-supported", rpc("<commit/>")},
	{"unknown-element", rpc("<get><with-defaults/></get>")},
	{"bad-element", rpc("<get><filter/><filter/></get>")},
	{"bad-attribute", rpc(`<get><filter type="xpath" select="/"/></get>`)},
	{"invalid-value", rpc(`<get><filter>/topology</filter></get>`)},
	{"missing-element", rpc("<get-config/>")},
	{"invalid-value", rpc("<get-config><source><candidate/></source></get-config>")},
	{"invalid-value", rpc("<delete-config>" + target + "</delete-config>")},
	{"operation-failed", rpc("<unlock>" + target + "</unlock>")},
	{"invalid-value", rpc("<kill-session><session-id>99999</session-id></kill-session>")},
	{"invalid-value", rpc("<get-schema><identifier>../rackvane-types</identifier></get-schema>")},
	{"invalid-value", rpc("<get-schema><identifier>ietf-network</identifier></get-schema>")},
	{"invalid-value", rpc("<create-subscription><stream>syslog</stream></create-subscription>")},
	{"operation-failed", rpc("<create-subscription><startTime>2020-01-01T00:00:00Z</startTime></create-subscription>")},
	{"operation-not-supported", rpc(editConfig("<test-option>test-only</test-option>", added("", another)))},
	{"operation-not-supported", rpc(editConfig("<error-option>continue-on-error</error-option>", added("", another)))},
	{"invalid-value", rpc(editConfig(`<epoch xmlns="urn:rackvane:netconf">-1</epoch>`, added("", another)))},
	{"data-missing", rpc(editConfig(byNone, added("", another)))},
	{"unknown-element", afterGood("<interfaces/>")},
	{"unknown-element", afterGood("<topology><targets/></topology>")},
	{"unknown-element", afterGood(added("", another+"<colour>red</colour>"))},
	{"unknown-namespace", afterGood(`<topology xmlns="urn:other"/>`)},
	{"unknown-attribute", afterGood(`<topology xmlns:x="urn:other" x:operation="delete"/>`)},
	{"operation-not-supported", afterGood("<networks/>")},
	{"invalid-value", afterGood("<topology><node><id>n1</id></node></topology>")},
	{"invalid-value", afterGood("<compute><config><graphics-max>many</graphics-max></config></compute>")},
	{"invalid-value", afterGood("<compute><config><graphics-max>2097152</graphics-max></config></compute>")},
	{"invalid-value", afterGood(added("", "<address>b:2</address>"))},
	{"invalid-value", afterGood(added("", another+"<password>hidden\n</password>"))},
	{"invalid-value", afterGood(added("", another+"<username><b/></username>"))},
	{"bad-element", afterGood("<compute><config>false</config></compute>")},
	{"bad-element", afterGood(added("", another+another))},
	{"missing-element", afterGood(added("remove", ""))},
	{"bad-attribute", afterGood(added("erase", existing))},
	{"bad-attribute", afterGood(added("delete", existing+`<auth nc:operation="merge">x</auth>`))},
	{"bad-attribute", afterGood(added("", `<address nc:operation="delete">a:1</address>`))},
	{"data-exists", afterGood(added("create", existing))},
	{"data-exists", afterGood(added("", existing+`<username nc:operation="create">v</username>`))},
	{"data-missing", afterGood(added("delete", another))},
	{"data-missing", afterGood(added("", existing+`<auth nc:operation="delete"/>`))},
}

func TestBadRequestsChangeNothing(t *testing.T) {
	server, _ := unconnected(t)
	before := server.Store.Snapshot(mib.Self)
	tooMany := struct{ tag, message string }{"too-big", rpc(editConfig("", strings.Repeat("<compute/>", wire.MaxElements)))}
	for _, test := range append(refused, tooMany) {
		reply := server.testSession("admin").raw(test.message)
		if errorTag(reply) != test.tag || strings.Contains(reply, "hidden") || server.Store.Snapshot(mib.Self) != before {
			t.Errorf("%.300s\nwant %s, no secret and no change; got %s", test.message, test.tag, reply)
		}
	}
}

func TestReplyRepeatsTheRequestsAttributes(t *testing.T) {
	server, _ := unconnected(t)
	got := server.testSession("reader").raw(`<rpc message-id="&quot;&lt;" xmlns:ex="urn:ex" ex:user="fred" xml:lang="en"><close-session/></rpc>`)
	if want := ` xmlns:ex="urn:ex" message-id="&#34;&lt;" ex:user="fred" xml:lang="en"><ok/></rpc-reply>`; !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
}

func TestOneOfManyCreatesWins(t *testing.T) {
	server, _ := unconnected(t)
	var clients sync.WaitGroup
	var created atomic.Int32
	for range 16 {
		clients.Go(func() {
			if server.testSession("admin").ask(editConfig("", added("create", another))) == ok {
				created.Add(1)
			}
		})
	}
	clients.Wait()
	if created.Load() != 1 {
		t.Errorf("%d clients created the same row", created.Load())
	}
}

func TestLockWaitsForAnEditInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, editor := unconnected(t)
		finish := make(chan struct{})
		editor.before = func() { <-finish }
		go server.testSession("admin").ask(editConfig("", added("", another)))
		synctest.Wait()
		holder := server.testSession("admin")
		if reply := holder.ask(lock); errorTag(reply) != "lock-denied" {
			t.Errorf("during an edit that goes on and on: %s", reply)
		}
		close(finish)
		if reply := holder.ask(lock); reply != ok {
			t.Errorf("after it: %s", reply)
		}
	})
}

func TestRequestRateIsLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := unconnected(t)
		client := server.testSession("reader")
		for i := range 2*requestsPerSecond + 1 {
			if denied := errorTag(client.ask("<close-session/>")) == "resource-denied"; denied != (i == 2*requestsPerSecond) {
				t.Fatalf("request %d: denied is %v", i, denied)
			}
		}
	})
}

// FuzzRequest covers the parser, filters and edits: a reply is well-formed, and
// an error changes nothing.
func FuzzRequest(f *testing.F) {
	for _, test := range filters {
		f.Add(rpc("<get><filter>" + test.filter + "</filter></get>"))
	}
	for _, test := range edits {
		f.Add(rpc(test.operation))
	}
	for _, test := range refused {
		f.Add(test.message)
	}
	server, _ := unconnected(f)
	before := server.Store.Snapshot(mib.Self)
	f.Fuzz(func(t *testing.T, message string) {
		server.Store.Publish(mib.Self, before)
		client := server.testSession("admin")
		reply := client.raw(message)
		client.end()
		if client.subscription != nil {
			client.subscription.feed.Close()
		}
		if _, err := wire.Parse([]byte(reply)); err != nil {
			t.Fatalf("%v in %s", err, reply)
		}
		if errorTag(reply) != "" && server.Store.Snapshot(mib.Self) != before {
			t.Fatalf("a change, and yet %s", reply)
		}
	})
}
