// The panels that float over the map: what a region holds, and a clicked document.

import { collectionPath, json } from "../api.js";
import { button, documentView, fill, h, notice } from "../dom.js";
import { downloads } from "../download.js";
import { count, counted } from "../format.js";
import { address } from "../pages.js";
import { partsOf, positionsOf } from "./geometry.js";
import { filterOf } from "./region.js";

/** The browser holds a download in memory. */
const DOWNLOAD_DOCUMENTS_MAX = 500_000;

/** @typedef {import("../api.js").Collection} Collection */

/**
 * A panel that shows `content` when it comes, and goes when `signal` aborts.
 * @param {string} title
 * @param {Promise<import("../dom.js").Child[]>} content
 * @param {() => void} onclose
 * @param {AbortSignal} signal
 */
export function panel(title, content, onclose, signal) {
  const close = Object.assign(
    button("×", () => onclose()),
    { ariaLabel: "Close" },
  );
  const body = h("div", { ariaLive: "polite" }, h("p", { className: "muted" }, "Asking…"));
  const heading = h("header", {}, h("h2", {}, title), close);
  const element = h("section", { className: "overlay", ariaLabel: title }, heading, body);
  content.then(
    (children) => fill(body, ...children),
    (error) => fill(body, notice(error)),
  );
  signal.addEventListener("abort", () => element.remove());
  return element;
}

/**
 * @param {Collection} collection
 * @param {import("./region.js").Source} source
 * @param {import("./region.js").Region} region
 * @param {AbortSignal} signal
 */
export async function describeRegion(collection, source, region, signal) {
  const body = { filter: filterOf(region, source) };
  const { count: matches } = await json(`${collectionPath(collection)}/count`, { body, signal });
  const read = { route: "find", body, geometry: source.isEarth ? source.field : undefined };
  const advice = `A download has at most ${count(DOWNLOAD_DOCUMENTS_MAX)}. For more, use stipple export.`;
  const href = address("query", {
    collection: `${collection.database}.${collection.name}`,
    filter: JSON.stringify(body.filter),
  });
  return [
    h("p", { className: "total" }, counted(matches, "document")),
    matches > DOWNLOAD_DOCUMENTS_MAX
      ? h("p", { className: "muted" }, advice)
      : matches > 0 &&
        downloads(collection, read, source.isEarth ? ["geojson", "csv", "jsonl"] : ["csv", "jsonl"], signal),
    h("a", { href }, "Open as a query"),
  ];
}

/**
 * @param {Collection} collection
 * @param {unknown} id
 * @param {AbortSignal} signal
 */
export async function describeDocument(collection, id, signal) {
  const body = { filter: { _id: { $eq: id } }, limit: 1 };
  const [found] = (await json(`${collectionPath(collection)}/find`, { body, signal })).documents;
  if (!found) return [h("p", { className: "muted" }, "It has been deleted.")];
  return [documentView(Object.fromEntries(Object.entries(found).map(([name, value]) => [name, abridged(value)])))];
}

/** The map shows a line or a polygon better than its numbers do. Any other value stays as it is. */
function abridged(/** @type {any} */ value) {
  const parts = typeof value?.type === "string" && Object.keys(value).length === 2 ? partsOf(value) : [];
  const positions = parts.flatMap(positionsOf).length;
  return positions > 1 ? `${value.type} of ${counted(positions, "position")}` : value;
}
