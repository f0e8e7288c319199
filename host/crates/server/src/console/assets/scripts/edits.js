// Works out what an edit form sends: the reader's changes, and nothing that would undo someone else's.
//
// The changes are copied onto the form as the server would show it now, and read from there. So where
// the API takes a list or an object only whole, the rest of it is sent as it stands, not as it stood.

import { FieldError, controlsOf, entryOf } from "./fields.js";
import { all, callOf } from "./page.js";
import { fetchMain } from "./refresh.js";

/** @import { Control, Entry } from "./fields.js" */

/** The empty value of each kind of field that is not text. @type {Record<string, string>} */
const EMPTY = { each: "[]", list: "[]", json: "null" };

/** For each control, someone else's value that the reader has been told of. @type {WeakMap<Control, string>} */
const toldOf = new WeakMap();

/** @param {Control} control @returns {control is HTMLInputElement & { type: "checkbox" }} */
const isTick = (control) => control.type === "checkbox";

/** The ticks of one list share a name. @param {Control} control */
const keyOf = (control) => (isTick(control) ? `${control.name} ${control.value}` : control.name);

/** @param {Control} control */
const stateOf = (control) => (isTick(control) ? String(control.checked) : control.value.trim());

/** @param {Control} control */
const labelOf = (control) => control.closest("label")?.querySelector("span")?.textContent ?? control.name;

/** Each control's state when the form was shown, by its key. @param {HTMLFormElement} form */
function originalsOf(form) {
  const copy = /** @type {HTMLFormElement} */ (form.cloneNode(true));
  copy.reset();
  return new Map(controlsOf(copy).map((it) => [keyOf(it), stateOf(it)]));
}

/** @param {HTMLFormElement} form */
async function fetchLatest(form) {
  const latest = all(await fetchMain(), "form[data-edit]", HTMLFormElement).find((it) => callOf(it) === callOf(form));
  if (!latest) throw new Error("Nothing was saved, since this is no longer on the page. It may have been removed.");
  return latest;
}

/**
 * Refuses, once, to save over a value that the reader has not seen.
 * @param {Control} mine @param {Control} theirs @param {string | undefined} original
 */
function refuseUnseen(mine, theirs, original) {
  const state = stateOf(theirs);
  if ([original, stateOf(mine), toldOf.get(mine)].includes(state)) return;
  toldOf.set(mine, state);
  const what = state ? `changed ${labelOf(mine)} to “${state}”` : `emptied ${labelOf(mine)}`;
  throw new FieldError(mine.name, `Nothing was saved, since someone else has ${what}. Save again to go ahead.`);
}

/** @param {HTMLFormElement} latest @param {Set<string>} names The fields that were changed. @returns {Entry[]} */
function entriesFor(latest, names) {
  const [data, controls] = [new FormData(latest), controlsOf(latest)];
  const wholes = latest.dataset.whole?.split(" ") ?? [];
  /** @param {string} name */
  const unitOf = (name) => wholes.find((it) => name.startsWith(`${it}.`)) ?? name;
  return [...new Set([...names].map(unitOf))].flatMap((unit) => {
    const members = controls.filter((it) => unitOf(it.name) === unit);
    const entries = members.map((it) => entryOf(it, data));
    if (entries.some(([, value]) => value !== undefined)) return entries;
    if (latest.dataset.optional?.split(" ").includes(unit)) return [[unit, "null"]];
    // What was emptied is still sent, for the API to clear or to refuse.
    return [[unit, wholes.includes(unit) ? "{}" : (EMPTY[members[0].dataset.as ?? ""] ?? '""')]];
  });
}

/** The entries that make the reader's changes. There are none if nothing was changed. @param {HTMLFormElement} form */
export async function editsIn(form) {
  const [originals, controls] = [originalsOf(form), controlsOf(form)];
  const changed = controls.filter((it) => stateOf(it) !== originals.get(keyOf(it)));
  if (changed.length === 0) return [];

  const latest = await fetchLatest(form);
  const counterparts = new Map(controlsOf(latest).map((it) => [keyOf(it), it]));
  // A secret is given for the address beside it, so then every field must be as the reader saw it.
  for (const mine of changed.some((it) => it.type === "password") ? controls : changed) {
    const theirs = counterparts.get(keyOf(mine));
    if (!theirs) throw new FieldError(mine.name, `Nothing was saved, since ${labelOf(mine)} no longer applies. Reload the page.`);
    refuseUnseen(mine, theirs, originals.get(keyOf(mine)));
    if (!changed.includes(mine)) continue;
    if (isTick(mine) && isTick(theirs)) theirs.checked = mine.checked;
    else theirs.value = mine.value;
  }
  return entriesFor(latest, new Set(changed.map((it) => it.name)));
}
