// Small helpers for reading the page and for telling its reader something.

const FLASH_MILLIS = 2000;

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
export function all(parent, selector, type) {
  return [...parent.querySelectorAll(selector)].flatMap((it) => (it instanceof type ? [it] : []));
}

/** @param {ParentNode} page */
export const mainOf = (page) => all(page, "main", HTMLElement)[0];

/** What a form does, which identifies it across refreshes. @param {HTMLFormElement | null} form */
export const callOf = (form) => `${form?.dataset.call} ${form?.dataset.fixed}`;

/** @param {Element} element */
export function isSelected(element) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(element, true);
}

/** @param {number} millis */
export const sleep = (millis) => new Promise((resume) => setTimeout(resume, millis));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {number | undefined} */
let flashTimer;

/** Shows words in the status line until others replace them. @param {string} words */
export function announce(words) {
  clearTimeout(flashTimer);
  all(document, "#status", HTMLElement)[0].textContent = words;
}

/** Shows words in the status line for a moment. @param {string} words */
export function flash(words) {
  announce(words);
  flashTimer = setTimeout(() => announce(""), FLASH_MILLIS);
}
