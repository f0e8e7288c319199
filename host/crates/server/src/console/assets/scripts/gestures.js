// Makes one gesture one action, and makes that action the one that the reader aimed at.
//
// A double click or a held key counts once. A button that takes the place of something else is
// guarded: it refuses the pointer until the reader has had time to see it.

import { all, callOf, flash } from "./page.js";

/** Presses that are closer together than this are one gesture. */
export const GESTURE_MILLIS = 1000;

const PRESSABLE = "a, button, summary, label, input, select, textarea";
const LAST_PRESS = "wakeline-last-press";

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ element: HTMLElement, identity: string, box: DOMRect }} Target Something that can be pressed. */

/** Where the mouse or pen hovers. A finger has no place between taps. @type {Point | undefined} */
let pointer;
/** The timers of the buttons that are guarded for a moment, by identity. @type {Map<string, number>} */
const guarded = new Map();
/** The button that replaced the pointer's target unasked. The reader may be looking away, so time does not free it. */
let unseen = "";
let isPressRefused = false;

/** What pressing an element does, which stays the same when a refresh replaces it. @param {HTMLElement} element */
function identityOf(element) {
  if (element instanceof HTMLAnchorElement) return element.href;
  const form = element.closest("form") ?? element.closest("details")?.querySelector("form") ?? null;
  return `${element.localName} ${callOf(form)} ${element.getAttribute("name") ?? element.textContent}`;
}

/** @returns {Target[]} */
function targets() {
  const shown = all(document, `main :is(${PRESSABLE})`, HTMLElement).filter((it) => it.checkVisibility());
  return shown.map((element) => ({ element, identity: identityOf(element), box: element.getBoundingClientRect() }));
}

/** @param {Target} target */
const isButton = ({ element }) => element.matches("form[data-call] button");

/** @param {Target} target @param {Point | undefined} point */
const covers = ({ box }, point) =>
  point !== undefined && box.left <= point.x && point.x <= box.right && box.top <= point.y && point.y <= box.bottom;

/** @param {DOMRect} a @param {DOMRect} b */
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** What the pointer is on. */
export const aim = () => pointer && targets().find((it) => covers(it, pointer));

/** Whether the pointer is still on this, and it has not moved up or down. @param {Target} before */
export function isStillAimedAt(before) {
  const now = aim();
  return now?.identity === before.identity && Math.abs(now.box.top - before.box.top) < 1;
}

/** Whether a press has begun and not ended. Replacing its target would lose it. */
export const isPressing = () => document.querySelector(`main :is(${PRESSABLE}):active`) !== null;

function markGuards() {
  for (const button of all(document, "form[data-call] button", HTMLElement)) {
    const identity = identityOf(button);
    button.toggleAttribute("data-guarded", guarded.has(identity));
    button.toggleAttribute("data-unseen", identity === unseen);
  }
}

/** Has a button refuse the pointer for the length of a gesture. @param {HTMLElement} button */
export function guard(button) {
  const identity = identityOf(button);
  const release = () => {
    guarded.delete(identity);
    markGuards();
  };
  clearTimeout(guarded.get(identity));
  guarded.set(identity, setTimeout(release, GESTURE_MILLIS));
  markGuards();
}

/**
 * Makes a change to the page, and guards each button that it puts where the reader may be aiming at something else.
 * Every change that can move things goes through here.
 * @param {() => void} change
 * @param {{ isAskedFor?: boolean }} options A change is asked for if it is the result of the reader's own press.
 */
export function rearrange(change, { isAskedFor = false } = {}) {
  const before = targets();
  const aimed = before.find((it) => covers(it, pointer));
  change();
  for (const button of targets().filter(isButton)) {
    const displaced = before.filter((it) => overlap(it.box, button.box));
    const cameUnderPointer = covers(button, pointer) && aimed?.identity !== button.identity;
    if (cameUnderPointer || displaced.some((it) => it.identity !== button.identity)) guard(button.element);
    if (cameUnderPointer && (aimed || unseen) && !isAskedFor) unseen = button.identity;
  }
  markGuards();
}

/** @param {PointerEvent} event */
function track({ pointerType, x, y }) {
  pointer = pointerType === "touch" ? undefined : { x, y };
  if (unseen && aim()?.identity !== unseen) {
    unseen = "";
    markGuards();
  }
}

/** @param {PointerEvent} event */
function beginPress(event) {
  track(event);
  const button = targets().find((it) => isButton(it) && covers(it, event));
  isPressRefused = button !== undefined && (guarded.has(button.identity) || button.identity === unseen);
  if (!button || !isPressRefused) return;
  unseen = "";
  // The guard starts over, so that a burst of presses cannot outlast it.
  guard(button.element);
  flash("The page has just changed. Look, then press again.");
}

/** @param {MouseEvent} event */
function endPress(event) {
  // `detail` counts the clicks of one gesture, and is 0 for the keyboard.
  if (event.detail === 0 || !(event.target instanceof Element)) return;
  sessionStorage.setItem(LAST_PRESS, JSON.stringify({ x: event.x, y: event.y }));
  if (event.target.closest("a, button, summary") && (event.detail > 1 || isPressRefused)) {
    event.preventDefault();
    event.stopPropagation();
  }
}

/** @param {KeyboardEvent} event */
function ignoreHeldEnter(event) {
  if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}

/** A gesture that opened this page may not be over, so the button where it pressed is guarded. */
function guardLastPress() {
  const point = JSON.parse(sessionStorage.getItem(LAST_PRESS) ?? "null") ?? undefined;
  sessionStorage.removeItem(LAST_PRESS);
  for (const button of targets().filter((it) => isButton(it) && covers(it, point))) guard(button.element);
}

export function watchGestures() {
  document.addEventListener("pointerover", track);
  document.addEventListener("pointermove", track);
  document.documentElement.addEventListener("pointerleave", () => (pointer = undefined));
  document.addEventListener("pointerdown", beginPress);
  document.addEventListener("click", endPress, { capture: true });
  document.addEventListener("keydown", ignoreHeldEnter);
  guardLastPress();
}
