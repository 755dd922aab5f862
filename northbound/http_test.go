package northbound_test

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// A site is a collector's HTTP server and a client of it.
type site struct {
	*northbound.Server
	t      *testing.T
	store  *mib.Store
	base   string
	client *http.Client
}

func startSite(t *testing.T, cfg rackvane.Common, rows ...yang.Row) site {
	t.Helper()
	store, surveyed := new(mib.Store), []yang.Row{&yang.TopologyTotals{}, &yang.TopologySurvey{Complete: new(true)}}
	store.Publish(mib.Self, fixture.Snapshot(append(surveyed, rows...)...))
	cfg.HTTP.Listen, cfg.Log = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	server, err := northbound.New(cfg, northbound.Source{Role: "collector", Name: "east", Store: store})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, server.Run)
	return site{Server: server, t: t, store: store, base: "http://" + server.Addr("http"), client: &http.Client{Transport: new(http.Transport)}}
}

// as returns the site as a client with these certificates sees it.
func (s site) as(files rackvane.TLS) site {
	keyring, err := auth.NewKeyring(files, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	s.base, s.client = "https://"+s.Addr("http"), &http.Client{Transport: &http.Transport{TLSClientConfig: keyring.ClientTLS("")}}
	return s
}

func (s site) ask(path string, changes ...func(*http.Request)) (status int, body string, header http.Header) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, s.base+path, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, change := range changes {
		change(request)
	}
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(content), response.Header
}

func (s site) expect(want int, path string, changes ...func(*http.Request)) string {
	s.t.Helper()
	status, body, _ := s.ask(path, changes...)
	if status != want {
		s.t.Errorf("%s: got %d %.200q, want %d", path, status, body, want)
	}
	return body
}

func basicLogin(name, password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth(name, password) }
}

func TestHTTPIsPlainOnLoopbackForLoopbackNamesAlone(t *testing.T) {
	s := startSite(t, rackvane.Common{TLS: fixture.Certificates(t)("server")})
	for host, want := range map[string]int{
		"127.0.0.1:8080": 200, "LOCALHOST": 200, "[::1]:80": 200, "127.0.0.2": 200,
		"rebound.example:8080": 421, "localhost.example": 421, "127.0.0.1.example": 421, "0.0.0.0": 421,
	} {
		for _, path := range []string{"/", "/metrics", "/healthz"} {
			s.expect(want, path, func(r *http.Request) { r.Host = host })
		}
	}
	_, _, header := s.ask("/")
	if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestHTTPNeedsTLSForALogin(t *testing.T) {
	for _, settings := range []rackvane.HTTP{{Listen: ":0"}, {Listen: ":0", Login: true, Plaintext: true}, {Listen: "127.0.0.1:0", Login: true}} {
		_, err := northbound.New(rackvane.Common{HTTP: settings}, northbound.Source{Store: new(mib.Store)})
		if err == nil || !strings.Contains(err.Error(), "tls.cert") {
			t.Errorf("%+v: got %v", settings, err)
		}
	}
}

func TestHTTPLogin(t *testing.T) {
	issue := fixture.Certificates(t)
	cfg := rackvane.Common{
		TLS: issue("server"), HTTP: rackvane.HTTP{Login: true},
		Users: []rackvane.User{{Name: "nms", Password: "example"}, {Name: "prometheus"}},
	}
	plain := startSite(t, cfg)
	anonymous, certified := plain.as(rackvane.TLS{CA: cfg.TLS.CA}), plain.as(issue("prometheus"))
	plain.expect(400, "/")
	for _, path := range []string{"/", "/metrics", "/discovery", "/static/page.js"} {
		anonymous.expect(401, path)
		anonymous.expect(200, path, basicLogin("nms", "example"))
		certified.expect(200, path)
	}
	anonymous.expect(200, "/healthz")
	anonymous.expect(200, "/readyz")
	anonymous.expect(401, "/", basicLogin("prometheus", ""))
	certified.expect(401, "/", basicLogin("nms", "wrong"))
	plain.as(issue("stranger")).expect(401, "/")

	cfg.Users = cfg.Users[:1]
	if err := plain.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	certified.expect(401, "/")

	testenv.Eventually(t, func() error {
		for range 30 {
			if status, _, _ := anonymous.ask("/", basicLogin("nms", "guess")); status == http.StatusTooManyRequests {
				return nil
			}
		}
		return errors.New("guesses are not limited")
	})
}

func TestHTTPLoginWithoutTLSOnLoopback(t *testing.T) {
	s := startSite(t, rackvane.Common{
		HTTP:  rackvane.HTTP{Login: true, Plaintext: true},
		Users: []rackvane.User{{Name: "viewer", Password: "example"}},
	})
	for _, path := range []string{"/", "/metrics", "/discovery"} {
		s.expect(401, path)
		s.expect(401, path, basicLogin("viewer", "wrong"))
		s.expect(200, path, basicLogin("viewer", "example"))
	}
	s.expect(200, "/healthz")
	s.expect(421, "/", basicLogin("viewer", "example"), func(r *http.Request) { r.Host = "rebound.example" })
}

func TestHTTPRefusals(t *testing.T) {
	s := startSite(t, rackvane.Common{})
	s.expect(405, "/", func(r *http.Request) { r.Method = http.MethodPost })
	s.expect(413, "/", func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(strings.NewReader("x")), 1 })
	s.expect(431, "/", func(r *http.Request) { r.Header.Set("X-Long", strings.Repeat("x", 32<<10)) })
	for _, path := range []string{"/absent", "/static/", "/static/absent.js"} {
		s.expect(404, path)
	}
	for _, path := range []string{
		"/?tab=x", "/?color=x", "/?width=x", "/?q=" + strings.Repeat("x", 300), "/metrics?collect[]=x", "/metrics?collect[]=/pool/grant",
		"/discovery?port=65536", "/discovery?kind=x", "/discovery?heard=x",
	} {
		s.expect(400, path)
	}
}

func TestHTTPIdleConnectionsKeepOutNoUser(t *testing.T) {
	issue := fixture.Certificates(t)
	s := startSite(t, rackvane.Common{HTTP: rackvane.HTTP{Login: true}, TLS: issue("server"), Users: []rackvane.User{{Name: "nms"}}})
	var conns []net.Conn
	for range 128 {
		conn, err := net.Dial("tcp", s.Addr("http"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		conns = append(conns, conn)
	}

	s.as(issue("nms")).expect(200, "/metrics")
	if tls.Client(conns[0], &tls.Config{InsecureSkipVerify: true}).Handshake() == nil {
		t.Error("a host had 129 connections without a login")
	}
}

func TestHTTPConnectionEndsWithItsAuthority(t *testing.T) {
	issue := fixture.Certificates(t)
	cfg := rackvane.Common{HTTP: rackvane.HTTP{Login: true}, TLS: issue("server"), Users: []rackvane.User{{Name: "nms"}}}
	s := startSite(t, cfg).as(issue("nms"))
	s.expect(200, "/metrics")

	cfg.TLS.CA = fixture.Certificates(t)("other").CA
	if err := s.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	if response, err := s.client.Get(s.base + "/metrics"); err == nil {
		defer response.Body.Close()
		if response.StatusCode != http.StatusUnauthorized {
			t.Errorf("got %s", response.Status)
		}
	}
}

func TestHTTPIsReadyOnceTheSurveyIsComplete(t *testing.T) {
	// A first attempt that failed tells nothing of what lies behind the target.
	s := startSite(t, rackvane.Common{},
		&yang.TopologyTarget{Address: new("a:1"), State: yang.TargetStateFailed}, &yang.TopologySurvey{Complete: new(false)})
	s.expect(200, "/healthz")
	s.expect(503, "/readyz")
	s.expect(503, "/discovery")

	for _, complete := range []bool{true, false} {
		s.store.Update(func(txn *mib.Txn) { txn.Put(&yang.TopologySurvey{Complete: &complete}) })
		s.expect(200, "/readyz")
	}
	if got := s.expect(200, "/discovery"); got != "[]\n" {
		t.Errorf("an empty list is %q", got)
	}
}

func TestHTTPDiscovery(t *testing.T) {
	node := func(id, address string, source yang.NodeSource, state yang.ComputeState) yang.Row {
		row := &yang.TopologyNode{Id: &id, ManagementAddress: &address, Source: source, State: state}
		row.Role = fabric.RoleOf(row, nil)
		return row
	}
	s := startSite(t, rackvane.Common{},
		node("a", "192.0.2.9", yang.NodeSourceSelf, yang.ComputeStateServing),
		node("b", "2001:db8::1", yang.NodeSourceSelf, yang.ComputeStateForwarding),
		node("c", "192.0.2.3", yang.NodeSourceNeighbor, 0),
		node("d", "no address", yang.NodeSourceSelf, 0),
		&yang.TopologyTarget{Address: new("gpu01.example:9339"), Node: new("a"), State: yang.TargetStateFresh},
		&yang.TopologyPosition{Node: new("b"), Tier: new(uint32(1))},
	)
	const (
		a = `"labels":{"__meta_rackvane_id":"a","__meta_rackvane_source":"self","__meta_rackvane_state":"serving"}}`
		b = `"labels":{"__meta_rackvane_id":"b","__meta_rackvane_source":"self","__meta_rackvane_state":"forwarding","__meta_rackvane_tier":"1"}}`
		c = `"labels":{"__meta_rackvane_id":"c","__meta_rackvane_source":"neighbor"}}`
	)
	for query, want := range map[string]string{
		"port=9100":              `[{"targets":["gpu01.example:9100"],` + a + `,{"targets":["[2001:db8::1]:9100"],` + b + `]`,
		"kind=compute":           `[{"targets":["gpu01.example"],` + a + `]`,
		"kind=switch&heard=true": `[{"targets":["2001:db8::1"],` + b + `,{"targets":["192.0.2.3"],` + c + `]`,
	} {
		if diff := cmp.Diff(want+"\n", s.expect(200, "/discovery?"+query)); diff != "" {
			t.Errorf("%s: %s", query, diff)
		}
	}
}

func TestHTTPMetrics(t *testing.T) {
	s := startSite(t, rackvane.Common{HTTP: rackvane.HTTP{MaxSeries: 20}},
		&yang.TopologyNode{Id: new("a"), Name: new(`gpu"1`), State: yang.ComputeStateFault, Reason: new("ECC"), GraphicsRemaining: new(uint32(450))},
		&yang.TopologyLink{Id: new("l"), Stale: new(true)},
		&yang.QpCacheNic{Node: new("a"), Name: new("x")}, &yang.QpCacheNic{Node: new("a"), Name: new("y")},
	)
	check := func(path string, present, absent []string) {
		got := s.expect(200, path)
		for _, line := range present {
			if !strings.Contains(got, "\n"+line) {
				t.Errorf("%s lacks %s", path, line)
			}
		}
		for _, name := range absent {
			if strings.Contains(got, name) {
				t.Errorf("%s has %s", path, name)
			}
		}
	}
	check("/metrics", []string{
		`rackvane_topology_node_graphics_remaining{id="a",name="gpu\"1",domain=""} 4.5`,
		`rackvane_topology_node_state{id="a",name="gpu\"1",domain="",state="fault"} 1`,
		`rackvane_topology_node_info{id="a",name="gpu\"1",domain="",reason="ECC"} 1`,
		`rackvane_table_omitted{table="/qp-cache/nic"} 1`, `rackvane_table_rows{table="/qp-cache/nic"} 2`,
		`rackvane_role_info{name="east",role="collector"} 1`, `rackvane_ready 1`, `go_goroutines`,
	}, []string{"rackvane_topology_link", "rackvane_qp_cache_nic", "node_general_max"})
	check("/metrics?collect[]=/topology/link&collect[]=topology/link", []string{`rackvane_topology_link_stale{id="l"} 1`}, []string{"rackvane_topology_node"})
}

func TestPromtoolAcceptsEveryMetric(t *testing.T) {
	promtool := testenv.Program(t, "promtool")
	var rows []yang.Row
	path := "/metrics?"
	for table := range yang.Tables() {
		if table.Config {
			continue
		}
		row := table.New()
		for _, column := range table.Columns {
			column.Set(row, yang.Value{Text: "a \"b\" \\", Number: 1})
		}
		rows, path = append(rows, row), path+"&collect[]="+table.Path()
	}
	s := startSite(t, rackvane.Common{})
	s.store.Publish(mib.Self, fixture.Snapshot(rows...))
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(s.expect(200, path))
	if output, err := check.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}
