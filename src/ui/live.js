// Keeps the page current. It asks for the page again and changes only what differs, so that what is open, typed or
// selected stays. When no new page comes, it says so and keeps asking.

const PAUSE_MS = 2000;
const PATIENCE_MS = 8000;
const NO_ANSWER = "reviewrun ui does not answer.";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const banner = /** @type {HTMLElement} */ (document.querySelector("#connection"));

let lastPage = "";
let lastAnswer = new Date();
let request = new AbortController();
let nextRefresh = 0;

async function refresh() {
  clearTimeout(nextRefresh);
  request.abort();
  request = new AbortController();
  const { signal } = request;
  const impatience = window.setTimeout(warn, PATIENCE_MS, "The answer is slow to come.");
  try {
    const response = await fetch(location.href, { signal });
    show(response.status, await response.text());
  } catch {
    if (!signal.aborted) warn(NO_ANSWER);
  }
  clearTimeout(impatience);
  if (!signal.aborted && !document.hidden) nextRefresh = window.setTimeout(refresh, PAUSE_MS);
}

/**
 * @param {number} status
 * @param {string} html
 */
function show(status, html) {
  if (html !== lastPage) {
    const page = new DOMParser().parseFromString(html, "text/html");
    const fresh = page.querySelector("main");
    if (!fresh) return warn("reviewrun ui was started again, with a new address. Open the one that it printed.");
    const hasContentToKeep = !main.querySelector("#cause");
    if (status >= 500 && hasContentToKeep) return warn(page.querySelector("#cause")?.textContent ?? NO_ANSWER);
    patchChildren(main, fresh);
    document.title = page.title;
    lastPage = html;
  }
  lastAnswer = new Date();
  banner.hidden = true;
}

/** @param {string} cause */
function warn(cause) {
  const text = `${cause} This is how things stood at ${lastAnswer.toLocaleTimeString()}. The page keeps trying.`;
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = false;
}

/**
 * Nodes with the same key stand for the same thing, in their order.
 * @param {Node} node
 */
function key(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function patchChildren(shown, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unpaired = new Map();
  for (const child of [...shown.childNodes].reverse()) {
    const alike = unpaired.get(key(child)) ?? [];
    alike.push(child);
    unpaired.set(key(child), alike);
  }
  const pairs = [...fresh.childNodes].map((child) => ({ child, old: unpaired.get(key(child))?.pop() }));
  // First, so that no node that stays has to move: a move would end its selection.
  for (const gone of [...unpaired.values()].flat()) gone.remove();

  let place = shown.firstChild;
  for (const { child, old } of pairs) {
    if (old) patch(old, child);
    if (old && old === place) place = old.nextSibling;
    else shown.insertBefore(old ?? child, place);
  }
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  // Whether a fold is open is the reader's choice.
  const names = [...shown.getAttributeNames(), ...fresh.getAttributeNames()].filter((name) => name !== "open");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
  patchChildren(shown, fresh);
}

main.addEventListener("input", () => {
  const filter = main.querySelector("#filter");
  if (!(filter instanceof HTMLFormElement)) return;
  const query = new URLSearchParams();
  new FormData(filter).forEach((value, name) => query.set(name, String(value)));
  history.replaceState(null, "", `?${query}`);
  refresh();
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh();
});

nextRefresh = window.setTimeout(refresh, PAUSE_MS);
