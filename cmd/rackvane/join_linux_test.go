package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/setup"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/etcd"
)

func TestJoinedNodesAreReadUntilRemoved(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	stop := f.start()
	gpu1, gpu2 := f.node("gpu1").join(), f.node("rack 2: GPU #2").join()
	gpu1.start()
	gpu2.start()
	f.awaitRead("gpu1", "rack 2: GPU #2")
	succeed(t, f.admin("neighbors", "--server", gpu1.listen)...)
	for _, settings := range []string{gpu1.path("agent.yaml"), filepath.Join(f.dir, "collector.yaml")} {
		if said, _, _ := execute(t, "doctor", "--config", settings); strings.Contains(said, "warning  targets") || strings.Contains(said, "warning  certificates") {
			t.Errorf("doctor says:\n%s", said)
		}
	}

	stop()
	f.start()
	f.awaitRead("gpu1", "rack 2: GPU #2")

	silent := f.node("silent").join()
	testenv.Eventually(t, func() error {
		if said, _, _ := execute(t, f.admin("check", "health")...); !strings.Contains(said, "silent "+silent.listen) {
			return errors.New("no finding names the node that has never answered:\n" + said)
		}
		return nil
	})
	succeed(t, f.admin("target", "remove", "SILENT", "gpu1")...)
	f.awaitRead("rack 2: GPU #2")
}

func TestANameAndAnAddressHaveOneKey(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.start()
	first := f.node("gpu1").join()
	_, stop := first.start()

	for _, name := range []string{"gpu1", "GPU1", "gpu1.example.net", "gpu1."} {
		f.node(name).isRefused("is taken", first.listen, "target remove")
	}
	for _, name := range []string{" gpu1", "gpu\x1b1", ".", strings.Repeat("n", 256)} {
		f.node(name).isRefused("one line")
	}
	second := f.node("gpu2")
	second.listen = first.listen
	second.isRefused(first.listen, `taken, by "gpu1"`)

	copied := *first
	copied.name = "gpu3"
	copied.isRefused(`has joined as "gpu1"`)

	// The node moves, and another agent at its new address does not pass for it.
	stop()
	second.listen = strings.Split(first.listen, ":")[0] + ":19001"
	second.join()
	first.listen = strings.Split(first.listen, ":")[0] + ":19002"
	first.join()
	_, stop = startRole(t, "agent", "--config", second.path("agent.yaml"), "--set", "lldp.mode=off", "--set", "gnmi.listen="+first.listen)
	testenv.Eventually(t, func() error {
		if list := succeed(t, f.admin("target", "list")...); !strings.Contains(list, "lacks the key that joined") {
			return errors.New(list)
		}
		return nil
	})

	stop()
	first.start()
	succeed(t, f.admin("target", "remove", second.listen)...)
	f.awaitRead("gpu1")
}

func TestOneOfManyGetsAName(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.start()

	var joins sync.WaitGroup
	statuses := make([]int, 8)
	for i := range statuses {
		args := f.node("gpu1").args()
		joins.Go(func() { _, _, statuses[i] = execute(t, args...) })
	}
	joins.Wait()

	if slices.Sort(statuses); statuses[0] != 0 || statuses[1] == 0 {
		t.Errorf("the exit statuses are %v", statuses)
	}
}

func TestAJoinedNodeIsNoUserAndNoCollector(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	stop := f.start()
	other := f.node("gpu1").join()
	other.start()

	var n *joiner
	for _, name := range []string{"admin", "collector"} {
		n = f.node(name)
		n.listen = fmt.Sprintf("%s:190%02d", strings.Split(f.server, ":")[0], len(name)) // On the collector's machine.
		n.join()

		asNode := []string{"--cert", n.path("agent.pem"), "--key", n.path("agent.key")}
		refuse(t, f.admin(append([]string{"topology"}, asNode...)...))
		refuse(t, f.admin(append([]string{"neighbors", "--server", other.listen}, asNode...)...))
	}

	// A collector that is given a node's certificate is believed by no client, and hears no token.
	stop()
	f.start("--cert", n.path("agent.pem"), "--key", n.path("agent.key"))
	refuse(t, f.admin("topology"), "a node that has joined")
	refuse(t, f.admin("target", "add", "127.0.0.1:1"), "a node that has joined")
	f.node("gpu2").isRefused("is no collector")
}

func TestJoinChecksWhatItIsGiven(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.node("gpu1").isRefused("cannot reach the collector")
	f.start()
	agent := f.node("agent").join()
	agent.start()

	secret, digest, _ := strings.Cut(f.token, ".")
	for _, c := range []struct {
		change func(*joiner)
		says   string
	}{
		{func(n *joiner) { n.token = f.token[:len(f.token)-1] }, "not whole"},
		{func(n *joiner) { n.token = strings.Repeat("0", len(secret)) + "." + digest }, "the token is wrong"},
		{func(n *joiner) { n.token = secret + "." + strings.Repeat("0", len(digest)) }, "has been told nothing"},
		{func(n *joiner) { n.server = agent.listen }, "lets no node join"},
		{func(n *joiner) { n.server = "https://collector" }, "HOST:PORT"},
		{func(n *joiner) { n.listen = "192.0.2.77:9339" }, "no address of this machine"},
		{func(n *joiner) { n.listen = "127.0.0.1:0" }, "not 0"},
		{func(n *joiner) { n.listen = n.server }, "not the collector's"},
		{func(n *joiner) { putFile(t, n.path("agent.yaml"), "tls: {cert: /elsewhere.pem}") }, "certificates of its own"},
		{func(n *joiner) { putFile(t, n.path("agent.yaml"), "name: [") }, "mend it"},
		{func(n *joiner) { putFile(t, n.path("ca.pem"), fileText(t, filepath.Join(newFleet(t).dir, "ca.pem"))) }, "another authority"},
	} {
		n := f.node("gpu1")
		c.change(n)
		n.isRefused(c.says)
	}

	n := f.node("gpu1")
	n.token = " " + strings.ToUpper(f.token) + "\r\n"
	n.join()
}

func TestTokensExpireAndAreRevoked(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	stop := f.start()
	brief := decode[api.NewToken](t, f.admin("token", "create", "--for", "1ms")...)
	long := decode[api.NewToken](t, f.admin("token", "create", "--for", "7d", "--note", "hall 2")...)
	gpu1 := f.node("gpu1")
	gpu1.token = long.Token
	gpu1.join()

	awaitStates := func(want string) {
		testenv.Eventually(t, func() error {
			var got []string
			for _, token := range decode[api.TokenListAnswer](t, f.admin("token", "list")...).Tokens {
				got = append(got, fmt.Sprint(token.State, " ", token.Nodes, " ", token.Note))
			}
			if strings.Join(got, ", ") != want {
				return fmt.Errorf("the tokens are %q", got)
			}
			return nil
		})
	}
	awaitStates("expired 0 , valid 0 made by init, valid 1 hall 2")
	refuse(t, f.admin("token", "revoke", long.ID, "nonsense"), "nothing is revoked")
	succeed(t, f.admin("token", "revoke", long.ID, f.token)...)

	stop()
	for _, token := range []string{f.token, brief.Token, long.Token} {
		for _, dir := range []string{f.dir, filepath.Join(f.dir, "collector.state", "collector"), gpu1.dir} {
			for name, content := range folderContent(t, dir) {
				if secret, _, _ := strings.Cut(token, "."); strings.Contains(content, secret) {
					t.Errorf("%s holds a token's secret", name)
				}
			}
		}
	}

	f.start()
	awaitStates("expired 0 , revoked 0 made by init, revoked 1 hall 2")
	for token, says := range map[string]string{f.token: "revoked", long.Token: "revoked", brief.Token: "expired at"} {
		n := f.node("gpu2")
		n.token = token
		n.isRefused(says, "token create")
	}
	gpu1.join() // Its key is known.
}

func TestARepeatChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.start()
	n := f.node("gpu1").join()

	putFile(t, n.path("agent.yaml"), fileText(t, n.path("agent.yaml"))+"\n\n# Mine.\nlldp:   {mode: off}\n")
	putFile(t, filepath.Join(f.dir, "collector.yaml"), fileText(t, filepath.Join(f.dir, "collector.yaml"))+"\nforget-after:   2h\n")
	removeFiles(t, f.dir, "pki/ca.key")
	collector, node := folderContent(t, f.dir), folderContent(t, n.dir)

	if again := f.init(); again.Changed || again.Token != f.token || again.AuthorityKey != "" {
		t.Errorf("init gives %+v", again)
	}
	for _, args := range [][]string{n.args(), {"join", "--dir", n.dir, "--server", n.server, "--token", n.token}} {
		if again := decode[setup.Joined](t, args...); again.Changed || again.Name != "gpu1" || again.Address != n.listen {
			t.Errorf("join gives %+v", again)
		}
	}
	requireSameFiles(t, collector, f.dir)
	requireSameFiles(t, node, n.dir)

	succeed(t, f.admin("target", "remove", "gpu1")...)
	if back := decode[setup.Joined](t, n.args()...); !back.Changed {
		t.Error("a node that was removed joins again, and join tells of no change")
	}

	n.listen = testenv.OwnAddress(t)
	n.join().start()
	f.awaitRead("gpu1")
	if settings := fileText(t, n.path("agent.yaml")); !strings.Contains(settings, "# Mine.\nlldp: {mode: off}") {
		t.Errorf("after a move the settings are\n%s", settings)
	}
}

// Each command writes its files whole, and in this order.
func TestARepeatFinishesWhatWasCutShort(t *testing.T) {
	t.Parallel()
	written := []string{"pki/collector.key", "pki/collector.pem", "pki/admin.key", "pki/admin.pem", "signer.key", "signer.pem",
		"ca.pem", "collector.key", "collector.pem", "token-digest.json", "client.yaml", "collector.yaml"}
	f := newFleet(t)
	for cut := range written {
		removeFiles(t, f.dir, written[cut:]...)
		kept := folderContent(t, f.dir)
		f.token = f.init().Token

		whole := folderContent(t, f.dir)
		for name, content := range kept {
			if whole[name] != content {
				t.Errorf("without %s, %s is replaced", written[cut], name)
			}
		}
		if len(whole) != len(kept)+len(written[cut:]) {
			t.Errorf("without %s, a repeat leaves %d files", written[cut], len(whole))
		}
	}

	f.start()
	n := f.node("gpu1").join()
	written = []string{"ca.pem", "agent.pem", "agent.yaml"}
	for cut := range written {
		removeFiles(t, n.dir, written[cut:]...)
		n.join()
	}
	n.start()
	f.awaitRead("gpu1")
}

func TestARepeatRemovesTheDraftsOfAKilledRun(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.start()
	n := f.node("gpu1").join()
	for _, usersOwn := range []string{".key1", ".pki2026", ".collector.key20261230", ".collector.key20261230094200", "pki/.ca.key.old"} {
		putFile(t, filepath.Join(f.dir, usersOwn), "mine")
	}
	collector, node := folderContent(t, f.dir), folderContent(t, n.dir)

	for _, path := range []string{
		filepath.Join(f.dir, "collector.key"), filepath.Join(f.dir, "collector.yaml"), filepath.Join(f.dir, "token-digest.json"),
		filepath.Join(f.dir, "pki/admin.key"), n.path("agent.key"), n.path("agent.pem"),
	} {
		draft, err := userfile.Open(path, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer draft.Discard()
	}
	if _, err := pki.Open(filepath.Join(f.dir, ".pki-draft-1234567")); err != nil {
		t.Fatal(err)
	}

	f.init()
	n.join()
	requireSameFiles(t, collector, f.dir)
	requireSameFiles(t, node, n.dir)
}

func TestInitLeavesTheDraftOfAnotherAuthority(t *testing.T) {
	t.Parallel()
	shelf := t.TempDir()
	ours, others := filepath.Join(shelf, ".hall-b-draft-1234567"), filepath.Join(shelf, ".pki-draft-1234567")
	for _, draft := range []string{ours, others} {
		if _, err := pki.Open(draft); err != nil {
			t.Fatal(err)
		}
	}

	succeed(t, "init", "--dir", t.TempDir(), "--pki", filepath.Join(shelf, "hall-b"), "--address", testenv.OwnAddress(t))
	if _, err := pki.Load(others); err != nil {
		t.Errorf("the draft of an init that may be at work: %v", err)
	}
	if _, err := os.Stat(ours); err == nil {
		t.Error("its own draft is still there")
	}
}

func TestInitGivesARunningCollectorANewToken(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	path := filepath.Join(f.dir, "token-digest.json")
	digest, _, _ := strings.Cut(fileText(t, path), `"expires"`)
	putFile(t, path, digest+`"expires":1000000000}}`)
	f.start()
	f.node("gpu1").isRefused("expired at 2001")

	f.token = f.init().Token
	f.node("gpu1").join()

	testenv.Eventually(t, func() error { // Its row follows the file.
		if _, said, status := execute(t, f.admin("token", "revoke", f.token)...); status != 0 {
			return errors.New(said)
		}
		return nil
	})
	f.node("gpu2").isRefused("revoked")

	f.token = f.init().Token
	f.node("gpu2").join()
	if again := f.init(); again.Changed || again.Token != f.token {
		t.Errorf("a repeat gives %+v", again)
	}
}

func TestANodeIsReadOnlyUnderTheNameThatItJoinedWith(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	log, _ := startRole(t, "collector", "--config", filepath.Join(f.dir, "collector.yaml"))
	gpu1, gpu2 := f.node("gpu1").join(), f.node("gpu2").join()
	rename := func(old, name string) {
		putFile(t, gpu2.path("agent.yaml"), strings.Replace(fileText(t, gpu2.path("agent.yaml")), "name: "+old, "name: "+name, 1))
	}

	succeed(t, f.admin("target", "add", gpu2.listen)...) // It is still read as a node that has joined.
	rename("gpu2", "gpu1")
	_, stop := gpu2.start()
	testenv.Eventually(t, func() error {
		if said := succeed(t, f.admin("target", "list")...); !strings.Contains(said, `it joined as "gpu2", and calls itself "gpu1"`) {
			return errors.New(said)
		}
		return nil
	})
	if strings.Contains(log.String(), "target is fresh") {
		t.Errorf("it has been read: %s", log)
	}

	stop()
	rename("gpu1", "GPU2.example.net")
	gpu1.start()
	gpu2.start()
	f.awaitRead("GPU2.example.net", "gpu1")
}

func TestNodesJoinASiteThatWasSetUpByHand(t *testing.T) {
	t.Parallel()
	f := &fleet{T: t, dir: t.TempDir(), server: testenv.OwnAddress(t)}
	authority, byHand := t.TempDir(), f.node("old1")
	succeed(t, "pki", "--dir", authority, "collector", "admin")
	succeed(t, "pki", "--dir", authority, "--node", "old1="+strings.Split(byHand.listen, ":")[0])

	for to, from := range map[string]string{
		filepath.Join(f.dir, "ca.pem"): "ca.pem", filepath.Join(f.dir, "collector.pem"): "collector.pem", filepath.Join(f.dir, "collector.key"): "collector.key",
		byHand.path("ca.pem"): "ca.pem", byHand.path("agent.pem"): "nodes/old1.pem", byHand.path("agent.key"): "nodes/old1.key",
	} {
		putFile(t, to, fileText(t, filepath.Join(authority, from)))
	}
	putFile(t, byHand.path("agent.yaml"), fmt.Sprintf(`{name: old1, tls: {cert: agent.pem, key: agent.key, ca: ca.pem}, users: [{name: collector}], gnmi: {listen: %q}}`, byHand.listen))
	putFile(t, filepath.Join(f.dir, "collector.yaml"), fmt.Sprintf("domain: east # Mine.\ntargets:\n  - {address: %q}\n", byHand.listen))

	before := folderContent(t, f.dir)
	refuse(t, []string{"init", "--dir", f.dir, "--address", f.server}, "--pki")
	requireSameFiles(t, before, f.dir)

	f.token = f.init("--pki", authority).Token
	if settings := fileText(t, filepath.Join(f.dir, "collector.yaml")); !strings.HasPrefix(settings, "domain: east # Mine.") {
		t.Errorf("the settings are\n%s", settings)
	}
	f.start()
	_, stop := byHand.start()
	f.node("gpu1").join().start()
	f.awaitRead("gpu1", "old1")
	f.node("OLD1").isRefused("is taken")
	squatter := f.node("gpu2")
	squatter.listen = byHand.listen
	squatter.isRefused(`taken, by "old1"`)

	stop()
	old := fileText(t, byHand.path("agent.pem"))
	byHand.token = f.token
	byHand.join().start()
	f.awaitRead("gpu1", "old1")
	if fileText(t, byHand.path("agent-by-hand.pem")) != old {
		t.Error("the old certificate is lost")
	}
}

func TestNodesJoinUnderAnotherAuthority(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "openssl")
	f := &fleet{T: t, dir: t.TempDir(), server: testenv.OwnAddress(t)}
	openssl := exec.CommandContext(t.Context(), "sh", "-ec", `
		make() { name=$1; shift; openssl req -config /dev/null -x509 -newkey rsa:2048 -nodes -subj /CN=$name -keyout $name.key -out $name.pem "$@"; }
		make ca -addext basicConstraints=critical,CA:true
		make signer -CA ca.pem -CAkey ca.key -addext basicConstraints=critical,CA:true,pathlen:0 -addext extendedKeyUsage=serverAuth
		make nms7 -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:`+strings.Split(f.server, ":")[0])
	openssl.Dir = f.dir
	if said, err := openssl.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}

	settings := fmt.Sprintf(`{gnmi: {listen: %q}, tls: {cert: nms7.pem, key: nms7.key, ca: ca.pem},
		users: [{name: nms7, role: admin}], join: {cert: signer.pem, key: signer.key}}`, f.server)
	putFile(t, filepath.Join(f.dir, "collector.yaml"), settings)
	putFile(t, filepath.Join(f.dir, "client.yaml"), settings)
	f.start()
	f.token = decode[api.NewToken](t, f.admin("token", "create")...).Token
	n := f.node("gpu1").join()
	n.start()
	f.awaitRead("gpu1")

	for purpose, holds := range map[string]bool{"sslserver": true, "sslclient": false} {
		verify := exec.CommandContext(t.Context(), "openssl", "verify", "-purpose", purpose, "-CAfile", n.path("ca.pem"), "-untrusted", n.path("agent.pem"), n.path("agent.pem"))
		if said, err := verify.CombinedOutput(); (err == nil) != holds {
			t.Errorf("for %s, openssl says %s", purpose, said)
		}
	}
}

func TestAShortLifeIsNoFinding(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.start("--set", "join.certificate-life=24h")
	n := f.node("gpu1").join()
	n.start()
	f.awaitRead("gpu1")

	testenv.Eventually(t, func() error {
		said, _, _ := execute(t, f.admin("check", "health")...)
		if !strings.Contains(said, "1 node") || strings.Contains(said, "starting") || strings.Contains(said, "ending-certificate") {
			return fmt.Errorf("check health says %s", said)
		}
		return nil
	})
	if said, _, _ := execute(t, "doctor", "--config", n.path("agent.yaml"), "--set", "lldp.mode=off"); !strings.Contains(said, "agent.pem (gpu1) lasts until") {
		t.Errorf("doctor says %s", said)
	}
}

func TestAgentsRenewUntilRemoved(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	stop := f.start("--set", "join.certificate-life=5s")
	stays, removed, late := f.node("gpu1").join(), f.node("gpu2").join(), f.node("gpu3").join()
	first, last := stays.certificate(), removed.certificate()

	succeed(t, f.admin("target", "remove", "gpu2")...)
	renewing, _ := stays.start()
	refused, _ := removed.start()
	awaitText(t, renewing, "certificate renewed")
	awaitText(t, refused, "this node has been removed")
	if stays.certificate().Equal(first) || !removed.certificate().Equal(last) {
		t.Error("the wrong certificate has changed")
	}

	// One that was off until its certificate had ended comes back too.
	testenv.Eventually(t, func() error {
		if !time.Now().After(late.certificate().NotAfter) {
			return errors.New("the certificate lasts")
		}
		return nil
	})
	stop()
	f.start()
	late.start()
	f.awaitRead("gpu1", "gpu3")
}

func TestARenewedNodeStaysFreshUntilItCannotRenew(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	stop := f.start("--set", "join.certificate-life=8s")
	renewing, stuck := f.node("gpu1").join(), f.node("gpu2").join()
	first := renewing.certificate()
	stop()

	// The collector meets both with their first certificates, and the next last a year.
	agentLog, _ := renewing.start()
	putFile(t, stuck.path("agent.yaml"), strings.ReplaceAll(fileText(t, stuck.path("agent.yaml")), f.server, testenv.OwnAddress(t)))
	stuck.start()
	log, _ := startRole(t, "collector", "--config", filepath.Join(f.dir, "collector.yaml"))

	awaitText(t, agentLog, "certificate renewed")
	inTime := time.Until(first.NotAfter) > time.Second // On a busy machine it may be late, and then it has failed.
	awaitText(t, log, stuck.listen+": its certificate has expired or is not yet valid; check both clocks, and see in its agent's log")

	succeed(t, f.admin("target", "remove", "gpu2")...)
	f.awaitRead("gpu1")
	if inTime && strings.Contains(log.String(), renewing.listen+": its certificate has expired") {
		t.Errorf("the end of a certificate that had been replaced was a failure: %s", log)
	}
}

func TestJoiningWorksOnAnyMember(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "etcd")
	cluster := "etcd.endpoints=" + etcd.Start(t, strings.Split(testenv.OwnAddress(t), ":")[0], 1, rackvane.TLS{})[0].URL

	// The second member has a copy of the authority, and a signer of its own.
	a, b := newFleet(t), &fleet{T: t, dir: t.TempDir(), server: testenv.OwnAddress(t)}
	if err := os.CopyFS(filepath.Join(b.dir, "pki"), os.DirFS(filepath.Join(a.dir, "pki"))); err != nil {
		t.Fatal(err)
	}
	b.init()
	removeFiles(t, b.dir, "token-digest.json")
	b.token = a.token
	stopA := a.start("--set", cluster)
	b.start("--set", cluster, "--set", "join.certificate-life=5s")

	testenv.Eventually(t, func() error {
		if tokens := decode[api.TokenListAnswer](t, b.admin("token", "list")...).Tokens; len(tokens) != 1 {
			return fmt.Errorf("the tokens are %v", tokens)
		}
		return nil
	})
	a.node("gpu1").join().start()
	b.node("GPU1").isRefusedInTime("is taken")

	made := decode[api.NewToken](t, a.admin("token", "create")...)
	succeed(t, b.admin("token", "revoke", a.token)...)
	a.node("gpu3").isRefusedInTime("revoked")

	// With one member gone, a node that was given both joins and renews at the other.
	stopA()
	gpu3 := b.node("gpu3")
	gpu3.server, gpu3.token = a.server+","+b.server, made.Token
	log, _ := gpu3.join().start()
	awaitText(t, log, "certificate renewed")
	b.awaitRead("gpu1", "gpu3")
}
