// Runs a filter or a pipeline. A query in the address is only put in the form, never run: any site can link to such an
// address, and a pipeline can write.

import { collectionPath, json } from "../api.js";
import { button, choice, empty, field, fill, h, notice, stylesheet, switches } from "../dom.js";
import { downloads } from "../download.js";
import { count, counted, duration } from "../format.js";
import { latest } from "../latest.js";
import { asChart } from "./chart.js";
import { asJson, asTable } from "./listing.js";
import { requestOf } from "./request.js";

const LIMITS = [100, 1000, 10_000];
const EXAMPLES = {
  filter: "{Classification: 2, Z: {$gt: 40}}",
  projection: "{X: 1, Y: 1, Z: 1}",
  sort: "{Z: -1}",
  pipeline: '[{$group: {_id: "$Classification", points: {$sum: 1}}}, {$sort: {_id: 1}}]',
};
/** @type {Map<string, (documents: import("../api.js").Document[], signal: AbortSignal) => import("../dom.js").Child[]>} */
const VIEWS = new Map(Object.entries({ table: asTable, chart: asChart, json: asJson }));

/**
 * The form. `typed` gives what it holds, under the names that the address has for it.
 * @param {URLSearchParams} parameters
 * @param {() => void} onrun
 * @param {HTMLElement} beside What stands beside the button that runs it.
 */
function editor(parameters, onrun, beside) {
  const boxes = Object.entries(EXAMPLES).map(([name, placeholder]) => {
    const value = parameters.get(name) ?? "";
    const box = h("textarea", { name, placeholder, value, spellcheck: false, autocapitalize: "none" });
    return { name, box, label: field(name[0].toUpperCase() + name.slice(1), box) };
  });
  let mode = "";
  function setMode(/** @type {string} */ chosen) {
    mode = chosen;
    modes.press(mode);
    for (const { name, label } of boxes) label.hidden = (name === "pipeline") !== (mode === "pipeline");
  }
  const modes = switches(
    [
      ["filter", "Filter"],
      ["pipeline", "Pipeline"],
    ],
    setMode,
  );
  setMode(parameters.get("mode") === "pipeline" ? "pipeline" : "filter");
  const limits = LIMITS.map((limit) => /** @type {[string, string]} */ ([`${limit}`, count(limit)]));
  const limit = choice(limits, parameters.get("limit") ?? "1000", () => {});
  const run = h("button", { className: "primary", title: "Ctrl+Enter" }, "Run");
  const form = h(
    "form",
    {},
    h("div", { className: "boxes" }, ...boxes.map(({ label }) => label)),
    h("div", { className: "actions" }, modes.element, field("At most", limit), run, beside),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    onrun();
  };
  form.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  };
  /** @returns {Record<string, string>} */
  const typed = () => ({
    mode,
    limit: limit.value,
    ...Object.fromEntries(boxes.map(({ name, box }) => [name, box.value])),
  });
  return { form, typed };
}

/**
 * Results, in the view that the address names, with a switch between the views.
 * @param {import("../api.js").Document[]} documents
 * @param {HTMLElement} files
 * @param {import("../pages.js").Context} context Its signal ends the view.
 */
function results(documents, files, { parameters, remember, signal }) {
  const [content, nextView] = [h("div", { className: "view" }), latest(signal)];
  function show(/** @type {string} */ view) {
    views.press(view);
    remember({ view });
    fill(content, ...(VIEWS.get(view)?.(documents, nextView()) ?? []));
  }
  const views = switches(
    [
      ["table", "Table"],
      ["chart", "Chart"],
      ["json", "JSON"],
    ],
    show,
  );
  const kept = parameters.get("view") ?? "";
  show(VIEWS.has(kept) ? kept : "table");
  return [h("div", { className: "toolbar" }, views.element, files), content];
}

/**
 * @param {HTMLElement} element
 * @param {import("../pages.js").Context} context
 */
export async function mount(element, context) {
  const { collection, parameters, remember, signal } = context;
  await Promise.all(["../vendor/uplot.css", "style.css"].map((path) => stylesheet(new URL(path, import.meta.url))));
  const status = h("span", { className: "muted", role: "status" });
  const output = h("section", { className: "card", ariaLabel: "Results" });
  const { form, typed } = editor(parameters, run, status);
  const nextRun = latest(signal);

  function stop() {
    nextRun();
    fill(status, "Stopped");
  }

  async function run() {
    const [current, query] = [nextRun(), typed()];
    const limit = Number(query.limit);
    remember(query);
    fill(output);
    try {
      // One more than is shown tells whether there are more.
      const { route, body, writes } = requestOf(query, limit + 1);
      fill(status, button("Stop", stop), " Running…");
      const began = performance.now();
      const { documents } = await json(`${collectionPath(collection)}/${route}`, { body, signal: current });
      const found =
        documents.length > limit ? `The first ${count(limit)} results` : counted(documents.length, "result");
      fill(status, `${writes ? "Written" : found} in ${duration(performance.now() - began)}`);
      if (writes) return fill(output, empty("Done", "The pipeline has written its results."));
      if (documents.length === 0) return fill(output, empty("No results", "No document matches."));
      const files = downloads(collection, requestOf(query, limit), ["csv", "jsonl"], current);
      fill(output, ...results(documents.slice(0, limit), files, { ...context, signal: current }));
    } catch (error) {
      if (current.aborted) return;
      fill(status);
      fill(output, notice(error));
    }
  }

  fill(element, form, output);
  if (Object.keys(EXAMPLES).some((name) => parameters.has(name))) {
    fill(output, empty("Ready to run", "This query came with the address. Read it, and then press Run."));
  } else {
    run();
  }
}
