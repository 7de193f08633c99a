// Draws replies of `slowQueries`.

import { h, table } from "../dom.js";
import { brief, duration } from "../format.js";
import { clock, section, state } from "./parts.js";

/**
 * @typedef {{time: unknown, milliseconds: number, namespace: string, command: any, user?: string, client?: string,
 *   error?: string}} Query
 */

function row(/** @type {Query} */ query) {
  const { command } = query;
  // A long command comes as the start of its text.
  const start = typeof command.$truncated === "string" ? command.$truncated : undefined;
  const whole = h("pre", {}, start ?? JSON.stringify(command, null, 2));
  return [
    clock(query.time),
    duration(query.milliseconds),
    query.namespace,
    h("details", {}, h("summary", {}, h("code", {}, brief(start ?? command, 200))), whole),
    h("span", { title: query.client ?? "" }, query.user ?? query.client),
    query.error ? state("bad", query.error) : state("good", "done"),
  ];
}

/** Gives a function that draws a reply. It keeps the rows that it has drawn before, so an opened one stays open. */
export function slowQueryList() {
  /** @type {Map<string, import("../dom.js").Child[]>} */
  let rows = new Map();
  return (/** @type {{slowms: number, queries: Query[]}} */ { slowms, queries }) => {
    const keys = queries.map((query) => JSON.stringify(query));
    rows = new Map(keys.map((key, place) => [key, rows.get(key) ?? row(queries[place])]));
    const headings = ["Time", { number: "Took" }, "Collection", "Command", "From", "Outcome"];
    const content = rows.size > 0 ? table(headings, [...rows.values()]) : "No query has been slow.";
    return [section("Slow queries", `${duration(slowms)} or more, on this router`, content)];
  };
}
