// Keeps a page fresh, and sends its forms to the API. The server makes all markup; this adds only text.

const PAUSE_MILLIS = 2000;
const PROOF = "wakeline-csrf";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */
/** @typedef {Map<string, Fields | string>} Fields A body, whose leaves are JSON text so that no number is rounded. */

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
function all(parent, selector, type) {
  return [...parent.querySelectorAll(selector)].flatMap((it) => (it instanceof type ? [it] : []));
}

/** @param {ParentNode} page */
const mainOf = (page) => all(page, "main", HTMLElement)[0];

/** @param {string} words */
function announce(words) {
  all(document, "#status", HTMLElement)[0].textContent = words;
}

// Times and addresses, which only the browser can know how to put.

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

function localise() {
  for (const time of all(document, "time", HTMLTimeElement)) {
    const date = new Date(time.dateTime);
    const seconds = (date.getTime() - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const told = unit && size ? relative.format(Math.round(seconds / size), unit) : "just now";
    const exact = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
    const words = time.closest(".facts") ? `${exact}\n${told}` : told;
    if (time.textContent !== words && !isSelected(time)) time.textContent = words;
    time.title = exact;
  }
  for (const address of all(document, "[data-path]", HTMLElement)) {
    const url = location.origin + address.dataset.path;
    if (address.textContent !== url) address.textContent = url;
  }
}

// Refreshing.

/** What the server last sent for each region that is shown. @type {WeakMap<Element, string>} */
const sent = new WeakMap();

/** @param {ParentNode} page */
function regionsOf(page) {
  const regions = all(page, "[data-region]", HTMLElement);
  regions.filter((it) => !sent.has(it)).forEach((it) => sent.set(it, it.outerHTML));
  return regions;
}

/** @param {Element} element */
function isSelected(element) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(element, true);
}

/** Whether replacing it would take something from the reader. @param {Element} part */
function isInUse(part) {
  const held = ":focus-visible, details[open], form[data-touched], form[aria-busy], .alert:not(:empty), output:not(:empty)";
  return isSelected(part) || part.querySelector(held) !== null;
}

/** @param {HTMLFormElement} [form] The one that was just sent, whose region is replaced in any case. */
async function refresh(form) {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload();
  if (response.status >= 500) throw new Error(`the server answered ${response.status}`);
  const fresh = mainOf(new DOMParser().parseFromString(await response.text(), "text/html"));
  const main = mainOf(document);
  const [olds, news] = [regionsOf(main), regionsOf(fresh)];
  if (olds.map((it) => it.dataset.region).join() === news.map((it) => it.dataset.region).join()) {
    for (const [place, old] of olds.entries()) {
      const isStale = sent.get(old) !== sent.get(news[place]) && !isInUse(old);
      if (isStale || (form && old.contains(form))) replace(old, news[place]);
    }
  } else if (form || !isInUse(main)) {
    replace(main, fresh);
  }
  localise();
}

/** @param {HTMLElement} old @param {HTMLElement} fresh */
function replace(old, fresh) {
  const hadFocus = old.contains(document.activeElement);
  old.replaceWith(fresh);
  if (hadFocus) (fresh.hasAttribute("tabindex") ? fresh : mainOf(document)).focus({ preventScroll: true });
}

async function stayFresh() {
  const OFFLINE = "The server is not answering. Trying again.";
  for (let wasOffline = false; ; ) {
    await new Promise((resume) => setTimeout(resume, PAUSE_MILLIS));
    if (document.hidden) continue;
    if (!mainOf(document).hasAttribute("data-live")) {
      localise();
      continue;
    }
    const isOffline = await refresh().then(() => false, () => true);
    if (isOffline !== wasOffline) announce(isOffline ? OFFLINE : "");
    wasOffline = isOffline;
  }
}

// Forms.

/** As JSON text, or undefined to leave it out. @param {Control} control @param {FormData} data */
function read(control, data) {
  const text = control.value.trim();
  /** @param {unknown[]} items */
  const list = (items) => (items.length > 0 ? JSON.stringify(items) : control.dataset.empty);
  switch (control.dataset.as) {
    case "flag":
      return String(data.has(control.name));
    case "each":
      return list(data.getAll(control.name));
    case "list":
      return list(text.split(/[\s,]+/).filter(Boolean));
    case "json":
      try {
        JSON.parse(text || "null");
      } catch (error) {
        control.focus();
        throw new Error(`${control.name}: not valid JSON: ${messageOf(error)}`, { cause: error });
      }
      return text || control.dataset.empty;
    default:
      return text ? JSON.stringify(text) : control.dataset.empty;
  }
}

/** @param {Fields | string} value @returns {string} */
function write(value) {
  if (typeof value === "string") return value;
  return `{${[...value].map(([name, member]) => `${JSON.stringify(name)}:${write(member)}`).join()}}`;
}

/** @param {HTMLFormElement} form @returns {Control[]} */
const controlsOf = (form) => [...form.querySelectorAll("input"), ...form.querySelectorAll("textarea"), ...form.querySelectorAll("select")];

/** @param {HTMLFormElement} form @param {FormData} data */
function bodyOf(form, data) {
  const fixed = Object.entries(JSON.parse(form.dataset.fixed ?? "{}")).map(([name, it]) => [name, JSON.stringify(it)]);
  /** @type {Fields} */
  const body = new Map();
  for (const [name, value] of [...fixed, ...controlsOf(form).map((it) => [it.name, read(it, data)])]) {
    if (name === undefined || value === undefined || form.dataset.call?.includes(`{${name}}`)) continue;
    const [first, ...rest] = name.split(".");
    const held = body.get(first);
    body.set(first, rest.length > 0 ? new Map(held instanceof Map ? held : []).set(rest.join("."), value) : value);
  }
  return write(body);
}

/** @param {HTMLFormElement} form */
async function send(form) {
  const data = new FormData(form);
  // A field that the path names goes there, and not in the body.
  const fill = (/** @type {string} */ _, /** @type {string} */ name) => encodeURIComponent(`${data.get(name)}`.trim());
  const [method, path] = (form.dataset.call ?? "").replace(/{(\w+)}/, fill).split(" ");
  const url = new URL(path, location.href);
  const file = data.get("file");
  if (file instanceof File) {
    data.forEach((value, name) => typeof value === "string" && url.searchParams.set(name, value));
  }
  const headers = { [PROOF]: all(document, `meta[name=${PROOF}]`, HTMLMetaElement)[0].content };
  const response = await fetch(url, { method, headers, body: file instanceof File ? file : bodyOf(form, data) });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  if (response.status === 401) throw new Error("You are signed out. Sign in again in another tab, and reload this one.");
  controlsOf(form).find((it) => `${answer.error?.field}.`.startsWith(`${it.name}.`))?.focus();
  throw new Error(answer.error?.message ?? `The server answered ${response.status}.`);
}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {HTMLFormElement} form */
async function submit(form) {
  const { ask, show, then } = form.dataset;
  if (form.ariaBusy || (ask && !confirm(ask))) return;
  const alert = all(form, ".alert", HTMLElement)[0];
  [form.ariaBusy, alert.textContent] = ["true", ""];
  try {
    const answer = await send(form);
    if (then) {
      location.assign(then.replace("{id}", encodeURIComponent(answer.id ?? answer.provider)));
    } else if (show !== undefined) {
      all(form, "output", HTMLOutputElement)[0].value = show ? answer[show] : JSON.stringify(answer, null, 2);
    } else {
      await refresh(form);
      flash("Done.");
    }
  } catch (error) {
    alert.textContent = messageOf(error);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {string} words */
function flash(words) {
  announce(words);
  setTimeout(() => announce(""), PAUSE_MILLIS);
}

document.addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.dataset.call) {
    event.preventDefault();
    submit(event.target);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof Element) target.closest("form")?.setAttribute("data-touched", "");
});

document.addEventListener("click", ({ target }) => {
  const address = target instanceof Element && target.matches("[data-copy]") && target.previousElementSibling;
  if (!address) return;
  getSelection()?.selectAllChildren(address);
  // There is no clipboard without TLS, and then it is left selected.
  navigator.clipboard?.writeText(address.textContent).then(() => {
    getSelection()?.removeAllRanges();
    flash("Copied.");
  });
});

regionsOf(document);
localise();
// On a narrow screen the menu is one row, which scrolls.
for (const current of all(document, ".sidebar [aria-current]", HTMLElement)) {
  current.parentElement?.scrollTo({ left: current.offsetLeft - current.offsetWidth });
}
stayFresh();
