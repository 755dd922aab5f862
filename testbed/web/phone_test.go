package web_test

import (
	"github.com/chromedp/chromedp"

	"github.com/rackvane/rackvane/yang"
)

// awaitInView waits until all of an element is on the screen, with nothing on top of it.
func (b tab) awaitInView(selector string) {
	b.Helper()
	b.await(`(element => {
		const at = element.getBoundingClientRect();
		return at.top >= 0 && at.bottom <= 720 && at.left >= 0 && at.right <= 390 &&
			element.contains(document.elementFromPoint(at.x + at.width / 2, at.y + at.height / 2));
	})(document.querySelector(%q))`, selector)
}

// awaitFit waits until nothing scrolls sideways, and no word is broken over two lines.
func (b tab) awaitFit() {
	b.Helper()
	b.await(`[document.documentElement, ...document.querySelectorAll("section, #sheets")].every(e => e.scrollWidth <= e.clientWidth)`)
	b.await(`[...document.querySelectorAll("td *, li *")].flatMap(e => [...e.childNodes]).filter(node => node instanceof Text).every(text =>
		[...text.data.matchAll(/\w+/g)].every(word => {
			const range = new Range();
			range.setStart(text, word.index);
			range.setEnd(text, word.index + word[0].length);
			return range.getClientRects().length === 1;
		}))`)
}

func testPhone(b tab) {
	rows := []yang.Row{
		&yang.TopologyFinding{
			Id: new("f"), Kind: new("lost-cable"), Severity: yang.SeverityCritical, Subject: new("gpu00001:eth0 -- leaf1-1-1:swp1"),
			Node: new("gpu00001"), Evidence: new("no carrier"), Remedy: new("Check the cable, its optics and both ports."),
		},
		&yang.PoolDevice{Guid: new("d"), Node: new("gpu00002"), Name: new("accelerator0"), Backend: new("simulated")},
		&yang.PoolDemand{
			Key: new("k"), Id: new("pretraining42"), Host: new("gpu00001"), Kind: yang.PoolKindMemory, State: yang.DemandStateWaiting,
			Wanted: new(uint32(2)), Reason: new("no device of this domain has two entities free"),
		},
	}
	for _, name := range "abcdefghijklmnop" {
		rows = append(rows, &yang.PoolEntity{
			Guid: new(string(name)), DeviceGuid: new("d"), Name: new(string(name)), Kind: yang.PoolKindMemory, State: yang.EntityStateActive, Host: new("gpu00003"),
		})
	}
	address, stop := serve(b, smallFabric, rows...)

	b.open(address)
	b.do(chromedp.Click("#tabs a[href*=pool]"))
	b.awaitText("#main", "pretraining42")
	b.awaitFit()

	b.do(chromedp.EmulateViewport(390, 720, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.awaitFit()
	b.do(chromedp.Tap("#tabs a[href*=findings]"))
	b.awaitInView("#main .findings li")
	b.awaitFit()

	b.open(address)
	b.awaitInView("#side .findings li")
	b.awaitFit()

	// The last host lies far below, and is still there when its panel has closed.
	const host = "#map a[href$=gpu00031]"
	b.await(`document.querySelector("#map svg").viewBox.baseVal.width < 500`)
	b.do(chromedp.Tap(host))
	b.awaitText("#side h2", "gpu00031")
	b.awaitInView("#side h2")
	b.awaitFit()
	b.do(chromedp.Tap("#close"))
	b.awaitInView(host)

	b.typeSearch("spine")
	b.awaitText("#side h2", "Search")
	b.awaitInView("#side td a")
	b.do(chromedp.Tap("#close"))
	b.awaitInView(host)

	stop()
	b.awaitText("#contact", "No contact since")
	b.await(`scrollY > 720`)
	b.awaitInView("#contact")
	b.awaitSamePage()
}
