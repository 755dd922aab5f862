package gnmi_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const withdraw = "update{path{`/compute/config/offer`} val{bool_val:false}}"

func (r *rig) anonymous() rackvane.TLS { return rackvane.TLS{CA: r.cfg.TLS.CA} }

func TestWithNoUsersNobodyGetsIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort, func(r *rig) { r.cfg.Users = nil })
	for _, files := range []rackvane.TLS{r.anonymous(), r.issue("admin"), r.cfg.TLS} {
		client := r.stock(t, files)
		for _, ctx := range []context.Context{patient(t), login(t, "", ""), login(t, "admin", ""), login(t, "admin", "admin")} {
			_, err := client.Capabilities(ctx, new(gpb.CapabilityRequest))
			wantStatus(t, err, codes.Unauthenticated, "")
			_, err = client.Get(ctx, new(gpb.GetRequest))
			wantStatus(t, err, codes.Unauthenticated, "")
		}
		_, err := client.Set(patient(t), parse(t, new(gpb.SetRequest), withdraw))
		wantStatus(t, err, codes.Unauthenticated, "")
		listen(patient(t), t, client, names+"}").expect("Unauthenticated")
	}
}

func TestRoles(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	request := parse(t, new(gpb.SetRequest), withdraw)
	anonymous, admin := r.stock(t, r.anonymous()), r.stock(t, r.issue("admin"))
	listen(login(t, "nms", "nms-password"), t, anonymous, names+"}").expect(eth0)
	listen(login(t, "admin", ""), t, anonymous, names+"}").expect("Unauthenticated")
	listen(login(t, "nms", "wrong"), t, admin, names+"}").expect("Unauthenticated")

	foreign := fixture.Certificates(t)("admin")
	foreign.CA = r.cfg.TLS.CA
	if _, err := r.stock(t, foreign).Set(patient(t), request); err == nil {
		t.Error("another authority's admin got in")
	}
	_, err := anonymous.Set(login(t, "nms", "nms-password"), request)
	wantStatus(t, err, codes.PermissionDenied, "needs the role admin")
	if response, err := admin.Set(patient(t), request); err != nil || response.GetResponse()[0].GetOp() != gpb.UpdateResult_UPDATE {
		t.Errorf("got %v, %v", response, err)
	}
}

func TestANodeIsNoUserWhateverItIsCalled(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	authority, err := pki.Load(filepath.Dir(r.cfg.TLS.CA))
	if err != nil {
		t.Fatal(err)
	}
	node, err := authority.Nodes().Issue("admin", nil, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.stock(t, node).Set(patient(t), parse(t, new(gpb.SetRequest), withdraw)); err == nil {
		t.Error("the node wrote as the admin")
	}

	r.cfg.TLS = node
	r.reload(t)
	if _, err := r.admin(t).Fetch(patient(t), southbound.Query{}); err != nil {
		t.Errorf("the admin cannot read the node: %v", err)
	}
}

func TestSetIsAllOrNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	admin := r.stock(t, r.issue("admin"))
	for rest, want := range map[string]codes.Code{
		"update{path{`/compute/config/graphics-max`} val{string_val:'many'}}":  codes.InvalidArgument,
		"update{path{`/compute/local/name`} val{string_val:'x'}}":              codes.InvalidArgument,
		"update{path{`/topology/added-target[address=a]`} val{json_val:'{}'}}": codes.InvalidArgument,
		"update{path{`/compute/nothing`} val{uint_val:1}}":                     codes.NotFound,
		"prefix{target:'gpu01'}":                                          codes.InvalidArgument,
		"extension{master_arbitration{election_id{high:1}}}":              codes.InvalidArgument,
		"extension{commit{id:'trial'}}":                                   codes.Unimplemented,
		"union_replace{path{`/compute/config/offer`} val{bool_val:true}}": codes.Unimplemented,
	} {
		_, err := admin.Set(patient(t), parse(t, new(gpb.SetRequest), withdraw+rest))
		wantStatus(t, err, want, "")
	}
	if err := fixture.Same(nil, r.store.Snapshot(mib.Self)); err != nil {
		t.Error(err)
	}
}

type editorFunc func(mib.Edit) error

func (f *editorFunc) Edit(_ context.Context, edit mib.Edit) error { return (*f)(edit) }

func TestEditsCarryEpochsDownAndReasonsUp(t *testing.T) {
	t.Parallel()
	reasons := []error{mib.ErrInvalid, mib.ErrDenied, mib.ErrConflict, mib.ErrFenced, mib.ErrExhausted, mib.ErrUnavailable, errors.New("unknown")}
	r := newRig(t, func(r *rig) {
		r.source.Editors[yang.TableFor[*yang.ComputeConfig]()] = new(editorFunc(func(edit mib.Edit) error {
			return mib.Refuse(reasons[edit.Epoch], "not %s's %d", edit.User, edit.Epoch)
		}))
	})
	client, edit := r.admin(t), mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: new(true)})}}
	for epoch := range reasons {
		edit.Epoch = uint64(epoch)
		err := client.Edit(patient(t), edit)
		for other, reason := range reasons[:6] {
			if errors.Is(err, reason) != (other == epoch) || !strings.HasSuffix(err.Error(), fmt.Sprint("not admin's ", epoch)) {
				t.Errorf("%v came back as %q, for which Is(%v) is %t", reasons[epoch], err, reason, errors.Is(err, reason))
			}
		}
	}
}

func TestAnEditCutOffIsNoRefusal(t *testing.T) {
	t.Parallel()
	var p *proxy
	r := newRig(t, func(r *rig) {
		r.source.Editors[yang.TableFor[*yang.ComputeConfig]()] = new(editorFunc(func(mib.Edit) error {
			p.cut()
			return nil
		}))
	})
	p = newProxy(t, r.address())
	client := newClient(t, r.issue("admin"), rackvane.Target{Address: p.address})
	edit := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{Offer: new(true)})}}
	if err := client.Edit(patient(t), edit); err == nil || errors.Is(err, mib.ErrUnavailable) {
		t.Errorf("an edit that was applied gives %v", err)
	}
	if err := client.Edit(patient(t), edit); !errors.Is(err, mib.ErrUnavailable) {
		t.Errorf("an edit that was never sent gives %v", err)
	}
}

func TestSecretsAreInNoReplyOrLog(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	r := newRig(t, func(r *rig) {
		r.cfg.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	admin := r.stock(t, r.issue("admin"))
	var said []any
	for _, row := range []string{`{"protocol":"gnmi","password":"%s"}`, `{"password":"%s\\n"}`, `{"password":["%s"]}`, `{"password":%s}`} {
		response, err := admin.Set(patient(t), parse(t, new(gpb.SetRequest),
			"update{path{`/topology/added-target[address=a]`} val{json_val:'"+fmt.Sprintf(row, secret)+"'}}"))
		said = append(said, response, err)
	}
	for _, encoding := range []string{"JSON", "JSON_IETF", "PROTO"} {
		said = append(said, get(t, admin, "encoding:"+encoding), listen(patient(t), t, admin, "subscription{} encoding:"+encoding).next())
	}
	_, refusal := admin.Get(login(t, secret, secret), new(gpb.GetRequest))
	logged, _ := os.ReadFile(log.Name())
	all := fmt.Sprint(said, refusal, string(logged))
	if strings.Contains(all, secret) || !strings.Contains(all, "protocol=gnmi") || !strings.Contains(all, "refused a login") {
		t.Error(all)
	}
}

func TestUsersAndCertificatesReload(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	leaving, staying := r.listen(t, names+"}"), listen(patient(t), t, r.stock(t, r.issue("admin")), names+"}")
	leaving.expect(eth0, "sync")
	staying.expect(eth0, "sync")

	r.cfg.Users = []rackvane.User{{Name: "admin"}, {Name: "newcomer"}}
	r.cfg.TLS = r.issue("renewed", "collector.example")
	if err := r.server.Reload(r.cfg); err != nil {
		t.Fatal(err)
	}
	leaving.expect("Unauthenticated")
	r.put(port(2, "eth1"))
	staying.expect(eth1)
	client := newClient(t, r.issue("newcomer"), rackvane.Target{Address: r.address(), ServerName: "collector.example"})
	if _, err := client.Fetch(patient(t), southbound.Query{}); err != nil {
		t.Error(err)
	}
}
