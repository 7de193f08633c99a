// What the sections of the cluster page are built from.

import { h } from "../dom.js";
import { dateOf } from "../format.js";

/** @typedef {"good" | "warning" | "bad" | "plain"} Tone */

/**
 * @param {string} title
 * @param {string} remark
 * @param {HTMLElement | string} content A string says why there is nothing to show.
 */
export function section(title, remark, content) {
  return h(
    "section",
    { className: "card", ariaLabel: title },
    h("header", {}, h("h2", {}, title), h("span", { className: "muted" }, remark)),
    h("div", { className: "scroll" }, typeof content === "string" ? h("p", { className: "muted" }, content) : content),
  );
}

/**
 * A word for a state, after a dot in its colour.
 * @param {Tone} tone
 * @param {string} label
 */
export function state(tone, label) {
  return h("span", { className: `state ${tone}` }, label);
}

/**
 * The time of day where the browser is. The date shows on hovering.
 * @param {unknown} value
 */
export function clock(value) {
  const date = dateOf(value);
  return h("time", { className: "muted", title: date?.toISOString() }, date?.toLocaleTimeString("en-GB"));
}
