package gnmiwire

import (
	"errors"
	"strings"
	"testing"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	configs = yang.TableFor[*yang.ComputeConfig]()
	targets = yang.TableFor[*yang.TopologyAddedTarget]()
)

func writable(table *yang.Table) bool { return table == configs || table == targets }

func target(address, username string) yang.Row {
	row := &yang.TopologyAddedTarget{Address: &address, Protocol: yang.TargetProtocolGnmi}
	if username != "" {
		row.Username = &username
	}
	return row
}

func TestParseSet(t *testing.T) {
	a, b, config := target("a", "u"), target("b", "u"), &yang.ComputeConfig{Offer: new(true)}
	base := fixture.Snapshot(a, b, config)
	ietf := func(s string) *gpb.TypedValue { return IETFJSON.Wrap([]byte(s)) }
	const c = `{"address":"c","protocol":"gnmi"}`
	for _, tt := range []struct {
		verb, path string
		value      *gpb.TypedValue
		want       []yang.Row
		refusal    string
	}{
		{verb: "update", path: "/compute/config/offer", value: &gpb.TypedValue{Value: &gpb.TypedValue_BoolVal{}},
			want: []yang.Row{a, b, &yang.ComputeConfig{Offer: new(false)}}},
		{verb: "replace", path: "/compute/config/graphics-max", value: &gpb.TypedValue{Value: &gpb.TypedValue_IntVal{IntVal: 8}},
			want: []yang.Row{a, b, &yang.ComputeConfig{Offer: new(true), GraphicsMax: new(uint32(8))}}},
		{verb: "update", path: "/compute/config/graphics-max", value: PlainJSON.Wrap([]byte(`"8"`)),
			want: []yang.Row{a, b, &yang.ComputeConfig{Offer: new(true), GraphicsMax: new(uint32(8))}}},
		{verb: "replace", path: "/compute/config", value: ietf(`{"rackvane-compute:graphics-max":8}`),
			want: []yang.Row{a, b, &yang.ComputeConfig{GraphicsMax: new(uint32(8))}}},
		{verb: "update", path: "/topology/added-target[address=a]", value: ietf(`{"username":"v"}`), want: []yang.Row{target("a", "v"), b, config}},
		{verb: "replace", path: "/topology/added-target[address=a]", value: ietf(`{"protocol":"gnmi"}`), want: []yang.Row{target("a", ""), b, config}},
		{verb: "update", path: "/topology/added-target", value: ietf(c), want: []yang.Row{a, b, target("c", ""), config}},
		{verb: "update", path: "/topology/added-target", value: ietf(`{"added-target": [` + c + `]}`), want: []yang.Row{a, b, target("c", ""), config}},
		{verb: "replace", path: "/topology/added-target", value: ietf(`[` + c + `]`), want: []yang.Row{target("c", ""), config}},
		{verb: "replace", path: "/topology", value: ietf(`{"added-target":[` + c + `]}`), want: []yang.Row{target("c", ""), config}},
		{verb: "replace", path: "/", value: ietf(`{"rackvane-topology:topology":{"added-target":[` + c + `]}}`), want: []yang.Row{target("c", "")}},
		{verb: "delete", path: "/topology/added-target[address=a]", want: []yang.Row{b, config}},
		{verb: "delete", path: "/topology/added-target[address=absent]", want: []yang.Row{a, b, config}},
		{verb: "delete", path: "/topology/added-target[address=*]/username", want: []yang.Row{target("a", ""), target("b", ""), config}},
		{verb: "delete", path: "/topology", want: []yang.Row{config}},
		{verb: "delete", path: "/"},

		{verb: "delete", path: "/compute/remote", refusal: "is state"},
		{verb: "delete", path: "/pool", refusal: "nothing under /pool is written here"},
		{verb: "delete", path: "/compute/confg", refusal: "is not in the model"},
		{verb: "update", path: "/compute/config/offer", refusal: "takes a scalar"},
		{verb: "update", path: "/compute/config/offer", value: uintValue(2), refusal: "true or false"},
		{verb: "update", path: "/compute/config/graphics-max", value: ietf(`-1`), refusal: "unsigned whole number"},
		{verb: "update", path: "/compute/config", value: uintValue(2), refusal: "is not a leaf"},
		{verb: "update", path: "/compute/config", value: ietf(`{"ofer":true}`), refusal: `no leaf "ofer"`},
		{verb: "update", path: "/compute/config", value: ietf(`{"offer":null}`), refusal: "must be a JSON string"},
		{verb: "update", path: "/compute/config", value: ietf(strings.Repeat("[", 1<<20)), refusal: "well-formed"},
		{verb: "update", path: "/topology/added-target[address=a]", value: ietf(c), refusal: "given twice"},
		{verb: "update", path: "/topology/added-target[address=*]/username", value: stringValue("v"), refusal: "wildcard"},
		{verb: "update", path: "/topology/added-target/username", value: stringValue("v"), refusal: "address is required"},
		{verb: "update", path: "/topology/added-target", value: ietf(`{"address":"*"}`), refusal: "wildcard"},
		{verb: "update", path: "/topology/added-target", value: ietf(`[` + strings.Repeat(c+",", MaxSetOps) + c + `]`), refusal: "send several"},
	} {
		path := pathOf(t, tt.path)
		request := map[string]*gpb.SetRequest{
			"delete":  {Delete: []*gpb.Path{path}},
			"replace": {Replace: []*gpb.Update{{Path: path, Val: tt.value}}},
			"update":  {Update: []*gpb.Update{{Path: path, Val: tt.value}}},
		}[tt.verb]
		var got *mib.Snapshot
		edit, err := ParseSet(request, base, writable)
		if err == nil {
			got, err = edit.Apply(base)
		}
		switch {
		case tt.refusal == "" && err == nil:
			err = fixture.Same(fixture.Snapshot(tt.want...), got)
		case err == nil:
			err = errors.New("not refused")
		case tt.refusal != "" && errors.Is(err, mib.ErrInvalid) && strings.Contains(err.Error(), tt.refusal):
			err = nil
		}
		if err != nil {
			t.Errorf("%s %s: %v", tt.verb, tt.path, err)
		}
	}
}

// A Set has a fixed order of deletes, replaces and updates; an edit has any.
func TestAnEditKeepsItsEffectAsASet(t *testing.T) {
	base := fixture.Snapshot(target("a", "u"), &yang.ComputeConfig{Offer: new(true)})
	op := rapid.Custom(func(t *rapid.T) mib.Op {
		row := target(rapid.SampledFrom([]string{"a", "b//[c]"}).Draw(t, "key"), rapid.SampledFrom([]string{"", "v", "w"}).Draw(t, "user"))
		column := targets.Column("username")
		if rapid.Bool().Draw(t, "container") {
			column = configs.Column("offer")
			row = rapid.SampledFrom([]*yang.ComputeConfig{{Offer: new(false)}, {GraphicsMax: new(uint32(8))}}).Draw(t, "config")
		}
		return rapid.SampledFrom([]mib.Op{
			mib.Merge.Op(row), mib.Overwrite.Op(row), mib.Remove.Op(row),
			{Verb: mib.Remove, Table: column.Table, Row: row, Column: column}, {Verb: mib.Remove, Table: column.Table},
		}).Draw(t, "op")
	})
	rapid.Check(t, func(t *rapid.T) {
		edit := mib.Edit{Ops: rapid.SliceOfN(op, 1, 8).Draw(t, "ops"), Epoch: rapid.Uint64().Draw(t, "epoch")}
		want, err := edit.Apply(base)
		if err != nil {
			t.Fatal(err)
		}
		request, err := SetRequest(edit)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := ParseSet(request, base, writable)
		if err != nil || parsed.Epoch != edit.Epoch {
			t.Fatalf("epoch %d, error %v", parsed.Epoch, err)
		}
		got, err := parsed.Apply(base)
		if err = errors.Join(err, fixture.Same(want, got)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAKeyNeverBecomesAWildcard(t *testing.T) {
	if request, err := SetRequest(mib.Edit{Ops: []mib.Op{mib.Remove.Op(target("*", ""))}}); !errors.Is(err, mib.ErrInvalid) {
		t.Errorf("got %v, %v", request, err)
	}
}

func TestOnlyRefusalsComeBackAsRefusals(t *testing.T) {
	for _, r := range refusals {
		if s := status.Convert(Status(mib.Refuse(r.reason, "why"))); !errors.Is(Reason(s), r.reason) || s.Message() != "why" {
			t.Errorf("%v became %v", r.reason, s)
		}
	}
	for _, err := range []error{Status(errors.New("the disk failed")), status.Error(codes.Unavailable, "the connection broke")} {
		if reason := Reason(status.Convert(err)); reason != nil {
			t.Errorf("%v, whose outcome is unknown, counts as %v", err, reason)
		}
	}
}

func FuzzParseSet(f *testing.F) {
	for path, value := range map[string]*gpb.TypedValue{
		"/":                           IETFJSON.Wrap([]byte(`{"topology":{"added-target":[{"address":"a","protocol":"gnmi"}]}}`)),
		"/topology/added-target":      PlainJSON.Wrap([]byte(`{"added-target":[{"address":"a","password":"p"}]}`)),
		"/compute/config/general-max": uintValue(7),
		"/compute/config/offer":       stringValue("true"),
	} {
		updates := []*gpb.Update{{Path: pathOf(f, path), Val: value}}
		f.Add(marshal(f, &gpb.SetRequest{Delete: []*gpb.Path{pathOf(f, "/.../username")}, Replace: updates, Update: updates}))
	}
	base := fixture.Snapshot(target("a", "u"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		request := new(gpb.SetRequest)
		if proto.Unmarshal(wire, request) != nil {
			return
		}
		edit, err := ParseSet(request, base, writable)
		if err == nil {
			_, err = edit.Apply(base)
		}
		if err != nil && (!errors.Is(err, mib.ErrInvalid) || strings.ContainsAny(err.Error(), "\n\x1b")) {
			t.Errorf("not a one-line refusal: %q", err)
		}
	})
}
