// Package web_test drives the live page in headless Chromium.
package web_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/testbed/internal/load"
	"github.com/rackvane/rackvane/testbed/internal/wires"
	"github.com/rackvane/rackvane/yang"
)

const (
	anyPort = "127.0.0.1:0"
	hostile = "<script>window.ran=1</script>"
)

// A tab is the one page of the one browser.
type tab struct {
	*testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WindowSize(1280, 800), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(time.Minute),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// await waits for a JavaScript expression to be true.
func (b tab) await(format string, args ...any) {
	b.Helper()
	expression := fmt.Sprintf(format, args...)
	testenv.Eventually(b, func() error {
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err != nil || !holds {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			return errors.Join(err, fmt.Errorf("not %s on: %.2000q", expression, text))
		}
		return nil
	})
}

func (b tab) awaitText(selector, words string) {
	b.Helper()
	b.await("document.querySelector(%q)?.textContent.includes(%q)", selector, words)
}

func (b tab) awaitCount(selector string, n int) {
	b.Helper()
	b.await("document.querySelectorAll(%q).length === %d", selector, n)
}

// open loads a page and marks it, so that a reload or a breach of its policy shows.
func (b tab) open(address string) {
	b.Helper()
	b.do(chromedp.Navigate("http://" + address + "/"))
	b.await(`(window.breaches = new ReportingObserver(reports => window.breached = reports, {types: ["csp-violation"], buffered: true}), breaches.observe(), true)`)
	b.awaitText("#contact", "Live")
}

// search uses the keyboard alone. chromedp types the slash even though the page takes it.
func (b tab) search(words string) {
	b.Helper()
	b.typeSearch(words + "\r")
}

func (b tab) typeSearch(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent("/"))
	b.await(`document.activeElement.id === "search" && (document.activeElement.select(), true)`)
	b.do(chromedp.KeyEvent(keys))
}

func (b tab) awaitSamePage() {
	b.Helper()
	b.await("window.breaches && !window.breached && !breaches.takeRecords().length")
}

func TestInABrowser(t *testing.T) {
	browser := startBrowser(t)
	t.Run("real agents", func(t *testing.T) { testRealAgents(tab{t, browser}) })
	t.Run("large fabric", func(t *testing.T) { testLargeFabric(tab{t, browser}) })
	t.Run("keyboard", func(t *testing.T) { testKeyboard(tab{t, browser}) })
	t.Run("phone", func(t *testing.T) { testPhone(tab{t, browser}) })
}

// startDomain runs a collector over leaf1 and gpu1. The hostile node is only their neighbour.
func startDomain(t *testing.T, cables *wires.Fabric) (address string, stop func()) {
	identity := fixture.Certificates(t)("rackvane")
	serving := func() rackvane.Common {
		return rackvane.Common{
			StateDir: t.TempDir(), TLS: identity, Users: []rackvane.User{{Name: "rackvane", Role: "admin"}},
			GNMI: rackvane.GNMI{Listen: anyPort}, Log: slog.New(slog.DiscardHandler),
		}
	}
	domain := collector.Config{Common: serving(), Domain: "east"}
	for i, name := range []string{"leaf1", "gpu1", hostile} {
		cfg := agent.Config{
			Common: serving(), Name: name, ChassisID: fmt.Sprintf("02:00:00:00:00:0%d", i+1),
			Simulation: hardware.Simulation{Network: cables.Machine(name)},
		}
		cfg.QPCache.Kernel, cfg.Compute.Offer, cfg.Simulation.Probe = new(false), new(true), load.New(load.Shape{GPUs: 8 * min(i, 1)}, 1)
		node, err := agent.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		fixture.Run(t, node.Run)
		if name != hostile {
			domain.Targets = append(domain.Targets, rackvane.Target{Address: node.Addr("gnmi")})
		}
	}
	domain.HTTP.Listen = anyPort
	running, err := collector.New(domain)
	if err != nil {
		t.Fatal(err)
	}
	return running.Addr("http"), fixture.Run(t, running.Run)
}

func testRealAgents(b tab) {
	var cables wires.Fabric
	host, leaf := wires.End{Machine: "gpu1", Port: "eth0"}, wires.End{Machine: "leaf1", Port: "swp1"}
	cables.Plug(host, leaf)
	address, stop := startDomain(b.T, &cables)
	b.open(address)
	b.awaitCount("#map .cable", 1)

	cables.Plug(wires.End{Machine: hostile, Port: "<img src=x>"}, wires.End{Machine: "leaf1", Port: "swp2"})
	b.awaitText("#map", hostile)
	b.do(chromedp.Click(`#map a[href$="03"] .card`))
	b.awaitText("#side h2", hostile)
	b.awaitText("#side", "<img src=x>")
	b.await(`!window.ran && document.scripts.length === 1 && document.images.length === 1`)

	b.search("gpu1")
	b.awaitText("#side h2", "gpu1")
	b.awaitText("#side", "Simulated GPU")
	b.await(`document.activeElement.matches("#side h2")`)

	cables.Pull(host)
	b.awaitCount("#map .cable:not(.lost)", 1)
	b.awaitText("#map .cable.lost", "gpu1")
	b.awaitCount("#map .cable.lost.critical", 1)
	b.awaitText("#side .findings", "lost-host")
	b.do(chromedp.Click("#close"))
	b.await(`document.activeElement.matches("#map a") && document.activeElement.textContent.includes("gpu1")`)
	b.do(chromedp.Click(`#tabs a[href*=findings]`))
	b.awaitText("#main .findings", "eth0 to leaf1:swp1")
	b.do(chromedp.Click(`#tabs a[href="?"]`))

	cables.Plug(host, leaf)
	b.awaitCount("#map .cable:not(.lost)", 2)
	b.awaitCount("#map .cable.lost", 0)

	// The panel is left with links, of which Enter must take none for what was searched.
	b.search("leaf1")
	b.awaitText("#side h2", "leaf1")
	stop()
	b.awaitText("#contact", "No contact since")
	b.await(`(window.fetch = () => Promise.reject(setTimeout(() => window.settled = window.entered)), true)`)
	b.await(`(addEventListener("submit", () => window.entered = true, true), window.visited = history.length)`)
	b.search("gpu1")
	b.await(`window.settled`)
	b.await(`history.length === visited && location.search.includes("q=gpu1")`)
	b.awaitSamePage()
}

// serve runs the page of a collector that knows a fabric and some more rows.
func serve(b tab, clos fixture.Clos, rows ...yang.Row) (address string, stop func()) {
	txn := clos.Snapshot().Begin()
	for _, row := range append(rows, &yang.TopologyHealth{}) {
		txn.Put(row)
	}
	store := new(mib.Store)
	store.Publish(mib.Self, txn.Snapshot())

	server, err := northbound.New(rackvane.Common{HTTP: rackvane.HTTP{Listen: anyPort}}, northbound.Source{Role: "collector", Store: store})
	if err != nil {
		b.Fatal(err)
	}
	return server.Addr("http"), fixture.Run(b, server.Run)
}

func testLargeFabric(b tab) {
	address, _ := serve(b, fixture.Clos{Pods: 10, Spines: 2, Groups: 32, Rails: 1, Hosts: 32})
	b.open(address)
	b.awaitCount("#map .tile", 320)
	b.await(`document.querySelectorAll("*").length < 5000`)

	b.do(chromedp.Click("#map .tile .card"))
	b.awaitCount("#map .node", 32+1+2)
	b.search("GPU09999")
	b.awaitText("#side h2", "gpu09999")
	b.awaitText("#map a:has(.selection)", "gpu09999")
	b.do(chromedp.Click(".tools > a"))
	b.awaitCount("#map .tile", 320)
	b.await("(history.back(), true)")
	b.awaitText("#side h2", "gpu09999")
	b.awaitSamePage()
}

var smallFabric = fixture.Clos{Pods: 1, Spines: 2, Groups: 4, Rails: 2, Hosts: 8}

func testKeyboard(b tab) {
	address, _ := serve(b, smallFabric)
	b.open(address)
	b.typeSearch("gpu0001")
	b.awaitText("#side h3", "10 nodes")

	// Only the panel's close button lies between the box and the first result.
	b.do(chromedp.KeyEvent("\t\t"))
	b.await(`document.activeElement.textContent === "gpu00010"`)
	b.do(chromedp.KeyEvent(kb.ArrowDown + "\r"))
	b.await(`document.activeElement.matches("#side h2") && document.activeElement.textContent === "gpu00011"`)
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`document.activeElement.matches("#map a[href$=gpu00011]")`)
}
