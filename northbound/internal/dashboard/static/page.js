// Keeps the page live. The server renders every view; this asks for the present
// one again and changes only what differs, so that scrolling, focus and selected
// text stay as they are.

const pollMilliseconds = 1000;
const patienceMilliseconds = 15000;
const mapPadding = 32;

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const contact = /** @type {HTMLElement} */ (document.getElementById("contact"));
const side = /** @type {HTMLElement} */ (document.getElementById("side"));
const main = /** @type {HTMLElement} */ (document.getElementById("main"));

/** The address, without its origin, and the version of what is on show. */
let shown = { address: "", tag: "" };
let lastContact = new Date();
let inFlight = new AbortController();
let timer = 0;

/**
 * Makes a node of the page equal to its counterpart in a newer one.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 * @returns {void}
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element) || old.tagName !== fresh.tagName || old.id !== fresh.id) {
    old.replaceWith(fresh);
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  freshes.forEach((child, i) => (i < olds.length ? patch(olds[i], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

/**
 * Rewrites times in the viewer's zone, with the date only if it is not today's.
 * @param {Document} page
 * @returns {void}
 */
function localizeTimes(page) {
  for (const element of page.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const today = time.toDateString() === new Date().toDateString();
    element.textContent = time.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium", hourCycle: "h23" });
  }
}

/**
 * @param {string} html A whole page.
 * @returns {void}
 */
function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  localizeTimes(page);
  document.title = page.title;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) patch(region, fresh);
  }
}

/**
 * Says whether what is on show is current. An old picture must not look live.
 * @param {boolean} live
 * @returns {void}
 */
function report(live) {
  if (live) lastContact = new Date();
  const words = live ? "Live" : `No contact since ${lastContact.toLocaleTimeString()}`;
  document.body.classList.toggle("offline", !live);
  if (contact.textContent !== words) contact.textContent = words;
}

/**
 * Fetches the present view, in place of any fetch under way, and plans the next.
 * @returns {Promise<boolean>} Whether that view is now on show.
 */
async function refresh() {
  clearTimeout(timer);
  inFlight.abort();
  const mine = (inFlight = new AbortController());
  const query = new URLSearchParams(location.search);
  query.set("width", String(main.clientWidth - mapPadding));
  const address = `${location.pathname}?${query}`;
  let live = false;
  try {
    const response = await fetch(location.origin + address, {
      headers: address === shown.address ? { "If-None-Match": shown.tag } : {},
      signal: AbortSignal.any([mine.signal, AbortSignal.timeout(patienceMilliseconds)]),
    });
    if (response.ok) {
      show(await response.text());
      shown = { address, tag: response.headers.get("ETag") ?? "" };
    }
    live = response.ok || response.status === 304;
  } catch {
    // The server is out of reach, or a later fetch has taken over.
  }
  if (mine.signal.aborted) return false;

  report(live);
  if (!document.hidden) timer = setTimeout(refresh, pollMilliseconds);
  return live;
}

/** @returns {Promise<boolean>} */
function followAddress() {
  search.value = new URLSearchParams(location.search).get("q") ?? "";
  return refresh();
}

/** @returns {string} What the address asks the side panel to show. */
function panelInAddress() {
  const query = new URLSearchParams(location.search);
  return JSON.stringify([query.get("q"), query.get("node")]);
}

/**
 * Goes to another view of this page. The focus goes to the panel that this opens, or back
 * to the node whose panel it closes, or else stays with the link.
 * @param {Element | null} link
 * @returns {Promise<void>}
 */
async function follow(link) {
  if (!link) return;
  const closing = link.id === "close";
  const anchor = (closing ? document.querySelector("#map a:has(.selection)") : link)?.getAttribute("href");
  const panel = panelInAddress();
  history.pushState(null, "", link.getAttribute("href"));
  if (!(await followAddress())) return;

  const heading = side.querySelector("h2");
  if (heading && panelInAddress() !== panel) {
    side.scrollTo(0, 0);
    heading.focus({ preventScroll: true });
    document.querySelector("#map .selection")?.scrollIntoView({ block: "nearest" });
    return;
  }

  if (!closing && !heading) [window, document.getElementById("sheets")].forEach((scroller) => scroller?.scrollTo(0, 0));
  if (document.activeElement === search || (link.isConnected && link.getAttribute("href") === anchor)) return;
  const twin = [...main.querySelectorAll("a")].find((a) => a.getAttribute("href") === anchor);
  (twin ?? main).focus({ preventScroll: !twin });
}

/**
 * Moves the focus between the search box and what it has found.
 * @param {KeyboardEvent} event
 * @param {number} step
 * @returns {void}
 */
function stepThroughResults(event, step) {
  const stops = [search, ...[...side.querySelectorAll("a")].filter((a) => a.id !== "close")];
  const at = stops.findIndex((stop) => stop === event.target);
  if (at < 0) return;
  event.preventDefault();
  stops[at + step]?.focus();
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest('a[href^="?"]') : null;
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    void follow(link);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.select();
  } else if ((event.key === "ArrowDown" || event.key === "ArrowUp") && search.value) {
    stepThroughResults(event, event.key === "ArrowDown" ? 1 : -1);
  } else if (event.key === "Escape") {
    void follow(document.querySelector("#close") ?? document.querySelector(".tools > a"));
  }
});

search.addEventListener("input", () => {
  const query = new URLSearchParams(location.search);
  if (search.value) query.set("q", search.value);
  else query.delete("q");
  history.replaceState(null, "", `?${query}`);
  void refresh();
});

search.form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!search.value.trim()) return;
  // Without an answer, the panel still shows something else.
  if (await refresh()) await follow(side.querySelector("section a"));
});

window.addEventListener("popstate", followAddress);
document.addEventListener("visibilitychange", refresh);
localizeTimes(document);
void refresh();
