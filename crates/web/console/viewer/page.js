// The 3D viewer's page: its first request, and its controls.

import { indexes } from "../api.js";
import { button, choice, empty, field, fill, h, stylesheet } from "../dom.js";
import { count } from "../format.js";
import { fetchFirst } from "./cloud.js";
import { Frame } from "./frame.js";
import { Viewer } from "./viewer.js";

const LABELS = { rgb: "RGB", height: "Height", intensity: "Intensity", class: "Class", shard: "Shard" };
const BUDGETS = [100_000, 500_000, 1_000_000, 2_000_000, 5_000_000, 10_000_000];

/**
 * @param {HTMLElement} element
 * @param {import("../pages.js").Context} context
 */
export async function mount(element, context) {
  const { collection, parameters, signal } = context;
  fill(element, h("p", { className: "empty muted" }, "Reading points…"));
  const [first, described] = await Promise.all([
    fetchFirst(collection, parameters.get("colour") === "shard", signal),
    // An account that may only read documents still gets a picture.
    indexes(collection, signal).catch(() => []),
    stylesheet(new URL("style.css", import.meta.url)),
  ]);
  signal.throwIfAborted();
  if (first.count === 0) {
    const advice = "The viewer shows documents with numbers in X, Y and Z. The map shows places.";
    return fill(element, empty("No points to show", advice));
  }
  const [toolbar, stage] = [h("div", { className: "toolbar" }), h("div", { className: "stage" })];
  fill(element, toolbar, stage);
  const viewer = new Viewer(stage, context, first, new Frame(first.origin, described));
  fill(toolbar, colourControl(viewer, context), ...styleControls(viewer, context));
  return () => viewer.dispose();
}

/**
 * @param {Viewer} viewer
 * @param {import("../pages.js").Context} context
 */
function colourControl(viewer, { parameters, remember }) {
  const { sources } = viewer.colouring;
  const named = (/** @type {string | null} */ name) => sources.find((source) => source === name) ?? sources[0];
  const chosen = named(parameters.get("colour"));
  viewer.colourBy(chosen);
  const options = sources.map((source) => /** @type {[string, string]} */ ([source, LABELS[source]]));
  const onchange = (/** @type {string} */ colour) => {
    remember({ colour });
    viewer.colourBy(named(colour));
  };
  return field("Colour", choice(options, chosen, onchange));
}

/**
 * @param {Viewer} viewer
 * @param {import("../pages.js").Context} context
 */
function styleControls(viewer, { parameters, remember }) {
  const { style } = viewer;
  const restyle = (/** @type {Partial<Viewer["style"]>} */ changes) => {
    Object.assign(style, changes);
    viewer.redraw();
  };
  style.budget = BUDGETS.find((budget) => String(budget) === parameters.get("budget")) ?? style.budget;
  const options = BUDGETS.map((budget) => /** @type {[string, string]} */ ([String(budget), count(budget)]));
  const budgets = choice(options, String(style.budget), (budget) => {
    remember({ budget });
    restyle({ budget: Number(budget) });
  });
  const size = h("input", { type: "range", min: "0.5", max: "2.5", step: "0.1", value: String(style.magnification) });
  size.oninput = () => restyle({ magnification: size.valueAsNumber });
  const lighting = h("input", { type: "checkbox", checked: style.isLit });
  lighting.onchange = () => restyle({ isLit: lighting.checked });
  return [
    field("Most points", budgets),
    field("Point size", size),
    field("Lighting", lighting),
    button("Show all", () => viewer.navigation.show(null)),
  ];
}
