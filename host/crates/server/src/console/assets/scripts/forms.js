// Sends forms to the API, each once, and shows what came of it.

import { editsIn } from "./edits.js";
import { FieldError, bodyOf, controlsOf, entryOf } from "./fields.js";
import { GESTURE_MILLIS, guard, rearrange } from "./gestures.js";
import { all, flash, messageOf, sleep } from "./page.js";
import { SignedOut, refresh } from "./refresh.js";

const PROOF = "wakeline-csrf";
/** How long a form stays busy while the next page loads. It is freed in case the reader stops that. */
const LEAVING_MILLIS = 15_000;
/** How long a refusal keeps a form on the page after the server has stopped offering it. */
const REFUSAL_MILLIS = 6000;

/** When each form that stays on the page was last answered, or was pressed again too soon. @type {WeakMap<Element, number>} */
const lastUsed = new WeakMap();

/** The API's answer, or undefined for an edit that changes nothing. @param {HTMLFormElement} form */
async function send(form) {
  const data = new FormData(form);
  const isEdit = form.hasAttribute("data-edit");
  const entries = isEdit ? await editsIn(form) : controlsOf(form).map((it) => entryOf(it, data));
  if (isEdit && entries.length === 0) return undefined;

  // A field that the path names goes there, and not in the body.
  const fill = (/** @type {string} */ _, /** @type {string} */ name) => encodeURIComponent(`${data.get(name)}`.trim());
  const [method, path] = (form.dataset.call ?? "").replace(/{(\w+)}/, fill).split(" ");
  const url = new URL(path, location.href);
  const file = data.get("file");
  if (file instanceof File) {
    data.forEach((value, name) => typeof value === "string" && url.searchParams.set(name, value));
  }
  const headers = { [PROOF]: all(document, `meta[name=${PROOF}]`, HTMLMetaElement)[0].content };
  const response = await fetch(url, { method, headers, body: file instanceof File ? file : bodyOf(form, entries) });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  if (response.status === 401) throw new SignedOut();
  throw new FieldError(answer.error?.field, answer.error?.message ?? `The server answered ${response.status}.`);
}

/** @param {HTMLFormElement} form @param {"output" | ".alert"} where @param {string} words */
function tell(form, where, words) {
  rearrange(() => (all(form, where, HTMLElement)[0].textContent = words), { isAskedFor: true });
}

/** Keeps the rest of a gesture from sending again a form that stays on the page. @param {HTMLFormElement} form */
function rest(form) {
  lastUsed.set(form, performance.now());
  all(form, "button", HTMLElement).forEach(guard);
}

/** @param {HTMLFormElement} form @param {any} answer */
async function showSuccess(form, answer) {
  const { show, then } = form.dataset;
  if (then) {
    location.assign(then.replace(/{(\w+)}/, (_, field) => encodeURIComponent(answer[field])));
    await sleep(LEAVING_MILLIS);
    form.reset();
  } else if (show !== undefined) {
    tell(form, "output", show ? answer[show] : JSON.stringify(answer, null, 2));
    rest(form);
  } else {
    form.toggleAttribute("data-sent", true);
    // The action is done even if this fails, and the next refresh replaces the form.
    await refresh({ isAskedFor: true }).catch(() => {});
    flash(answer === undefined ? "Nothing was changed." : "Done.");
  }
}

/** @param {HTMLFormElement} form @param {unknown} error */
function showRefusal(form, error) {
  tell(form, ".alert", messageOf(error));
  rest(form);
  if (error instanceof FieldError) controlsOf(form).find((it) => `${error.field}.`.startsWith(`${it.name}.`))?.focus();
  setTimeout(() => form.matches(".lone[data-withdrawn]") && tell(form, ".alert", ""), REFUSAL_MILLIS);
}

/** Whether this press belongs to the gesture that last sent the form, which it then prolongs. @param {HTMLFormElement} form */
function isRepeat(form) {
  const isSoon = performance.now() - (lastUsed.get(form) ?? -Infinity) < GESTURE_MILLIS;
  if (isSoon) lastUsed.set(form, performance.now());
  return isSoon || form.matches("[aria-busy], [data-sent]");
}

/** @param {HTMLFormElement} form */
async function submit(form) {
  if (isRepeat(form) || (form.dataset.ask && !confirm(form.dataset.ask))) return;
  form.ariaBusy = "true";
  tell(form, ".alert", "");
  try {
    await showSuccess(form, await send(form));
  } catch (error) {
    showRefusal(form, error);
  } finally {
    form.ariaBusy = null;
  }
}

export function watchForms() {
  document.addEventListener("submit", (event) => {
    if (event.target instanceof HTMLFormElement && event.target.dataset.call) {
      event.preventDefault();
      submit(event.target);
    }
  });
  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element && target.closest("form");
    if (!form) return;
    form.toggleAttribute("data-touched", true);
    lastUsed.delete(form);
  });
}
