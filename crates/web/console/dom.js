// Builds elements. A string always becomes text, never markup, so nothing that is stored can run in the console.

import { brief } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An element with the given properties and children. Children that are false or missing are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style" | "innerHTML" | "outerHTML">>
 *   & {style?: Partial<CSSStyleDeclaration>}} properties
 * @param {...Child} children
 */
export function h(tag, { style, ...properties } = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  Object.assign(element.style, style);
  fill(element, ...children);
  return element;
}

/**
 * Replaces what an element holds.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  control.ariaLabel = label;
  return h("label", { className: "field" }, h("span", {}, label), control);
}

/**
 * A drop-down list. An option is a value, or a value and its label.
 * @param {(string | [string, string])[]} options
 * @param {string} chosen
 * @param {(value: string) => void} onchange
 */
export function choice(options, chosen, onchange) {
  const items = options.map((option) => {
    const [value, label] = typeof option === "string" ? [option, option] : option;
    return h("option", { value, selected: value === chosen }, label);
  });
  const select = h("select", { onchange: () => onchange(select.value) }, ...items);
  return select;
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export function button(label, onclick) {
  return h("button", { type: "button", onclick }, label);
}

/**
 * Says what went wrong.
 * @param {unknown} error
 */
export function notice(error) {
  return h("p", { className: "notice", role: "alert" }, error instanceof Error ? error.message : String(error));
}

/**
 * Stands where there is nothing to show, and says why.
 * @param {string} title
 * @param {...Child} advice
 */
export function empty(title, ...advice) {
  return h("div", { className: "empty" }, h("h2", {}, title), h("p", {}, ...advice));
}

/**
 * Adds a style sheet to the page, once, and waits until it applies.
 * @param {URL} url
 */
export async function stylesheet(url) {
  if ([...document.styleSheets].some((sheet) => sheet.href === url.href)) return;
  await new Promise((onload, reject) => {
    const onerror = () => reject(new Error(`The router did not send ${url.pathname}.`));
    document.head.append(h("link", { rel: "stylesheet", href: url.href, onload, onerror }));
  });
}

/**
 * Buttons of which at most one is pressed. Gives them, and a function that presses one without a click.
 * @param {[string, string][]} options Values and their labels.
 * @param {(value: string) => void} onclick
 */
export function switches(options, onclick) {
  const buttons = options.map(([value, label]) => button(label, () => onclick(value)));
  const press = (/** @type {string} */ chosen) => {
    for (const [place, [value]] of options.entries()) buttons[place].ariaPressed = String(value === chosen);
  };
  press("");
  return { element: h("div", { className: "switches", role: "group" }, ...buttons), press };
}

/**
 * A table. A heading that is given as `{number}` aligns its column to the right.
 * @param {(string | {number: string})[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const classes = headings.map((heading) => (typeof heading === "string" ? "" : "number"));
  const head = headings.map((heading, place) =>
    h("th", { className: classes[place], scope: "col" }, typeof heading === "string" ? heading : heading.number),
  );
  const body = rows.map((row) =>
    h("tr", {}, ...row.map((cell, place) => h("td", { className: classes[place] }, cell))),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body));
}

/**
 * A document's fields and their values.
 * @param {import("./api.js").Document} shown
 */
export function documentView(shown) {
  const rows = Object.entries(shown).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, brief(value, 400))]);
  return h("dl", { className: "document" }, ...rows);
}
