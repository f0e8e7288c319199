// Turns a form's fields into a JSON body. A field's name is its dotted path there.

import { messageOf } from "./page.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */
/** @typedef {[name: string, json: string | undefined]} Entry A value is JSON text, so that no number is rounded. */
/** @typedef {Map<string, Tree | string>} Tree */

/** A refusal that is about one field, which then gets the focus. */
export class FieldError extends Error {
  /** @param {string | undefined} field @param {string} message @param {ErrorOptions} [options] */
  constructor(field, message, options) {
    super(message, options);
    this.field = field;
  }
}

/** @param {HTMLFormElement} form @returns {Control[]} */
export const controlsOf = (form) => [...form.querySelectorAll("input"), ...form.querySelectorAll("textarea"), ...form.querySelectorAll("select")];

/** A field's value, which is undefined if it is to be left out. @param {Control} control @param {FormData} data @returns {Entry} */
export function entryOf(control, data) {
  const { name, dataset } = control;
  const text = control.value.trim();
  /** @param {unknown[]} items */
  const list = (items) => (items.length > 0 ? JSON.stringify(items) : dataset.empty);
  switch (dataset.as) {
    case "flag":
      return [name, String(data.has(name))];
    case "each":
      return [name, list(data.getAll(name))];
    case "list":
      return [name, list(text.split(/[\s,]+/).filter(Boolean))];
    case "json":
      try {
        JSON.parse(text || "null");
      } catch (error) {
        throw new FieldError(name, `${name}: not valid JSON: ${messageOf(error)}`, { cause: error });
      }
      return [name, text || dataset.empty];
    default:
      return [name, text ? JSON.stringify(text) : dataset.empty];
  }
}

/** @param {Tree | string} value @returns {string} */
function write(value) {
  if (typeof value === "string") return value;
  return `{${[...value].map(([name, member]) => `${JSON.stringify(name)}:${write(member)}`).join()}}`;
}

/** These entries as JSON text, with the form's fixed ones. @param {HTMLFormElement} form @param {Entry[]} entries */
export function bodyOf(form, entries) {
  /** @type {Entry[]} */
  const fixed = Object.entries(JSON.parse(form.dataset.fixed ?? "{}")).map(([name, it]) => [name, JSON.stringify(it)]);
  /** @type {Tree} */
  const body = new Map();
  for (const [name, value] of [...fixed, ...entries]) {
    if (value === undefined || form.dataset.call?.includes(`{${name}}`)) continue;
    const [first, ...rest] = name.split(".");
    const held = body.get(first);
    body.set(first, rest.length > 0 ? new Map(held instanceof Map ? held : []).set(rest.join("."), value) : value);
  }
  return write(body);
}
