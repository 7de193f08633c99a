// Results as a table or as JSON, a hundred at a time.

import { button, fill, h, table } from "../dom.js";
import { brief, count, numberOf } from "../format.js";
import { COLUMNS_MAX, columnsOf } from "./columns.js";

const PAGE_ROWS = 100;
const CELL_CHARACTERS_MAX = 120;

/** @typedef {import("../api.js").Document} Document */

/**
 * @param {number} total
 * @param {(from: number, to: number) => import("../dom.js").Child[]} draw
 */
function paged(total, draw) {
  const [content, range] = [h("div", { className: "listing", tabIndex: 0 }), h("span", { className: "muted" })];
  const [previous, next] = [button("Previous", () => turn(-PAGE_ROWS)), button("Next", () => turn(PAGE_ROWS))];
  let from = 0;
  function turn(/** @type {number} */ rows) {
    from += rows;
    const to = Math.min(total, from + PAGE_ROWS);
    fill(content, ...draw(from, to));
    content.scrollTop = 0;
    fill(range, `${count(from + 1)} to ${count(to)} of ${count(total)}`);
    previous.disabled = from === 0;
    next.disabled = to === total;
  }
  turn(0);
  return [content, total > PAGE_ROWS && h("footer", { className: "buttons" }, previous, next, range)];
}

/** @param {Document[]} documents */
export function asTable(documents) {
  const { columns, isPartial } = columnsOf(documents);
  const isNumber = (/** @type {unknown} */ value) =>
    value === undefined || value === null || numberOf(value) !== undefined;
  const headings = [...columns].map(([path, values]) => (values.every(isNumber) ? { number: path } : path));
  const row = (/** @type {number} */ place) =>
    [...columns.values()].map((values) => brief(values[place], CELL_CHARACTERS_MAX));
  return [
    ...paged(documents.length, (from, to) => [
      table(
        headings,
        Array.from({ length: to - from }, (_, place) => row(from + place)),
      ),
    ]),
    isPartial &&
      h("footer", { className: "muted" }, `Only the first ${COLUMNS_MAX} fields are shown. JSON has them all.`),
  ];
}

/** @param {Document[]} documents */
export function asJson(documents) {
  const block = (/** @type {Document} */ document) => h("pre", {}, JSON.stringify(document, null, 2));
  return paged(documents.length, (from, to) => documents.slice(from, to).map(block));
}
