// A map of the locations under one of a collection's geo indexes, on which a region can be drawn.

import { indexes } from "../api.js";
import { button, choice, empty, field, fill, h, notice, stylesheet, switches } from "../dom.js";
import { count, counted } from "../format.js";
import { latest } from "../latest.js";
import { address } from "../pages.js";
import { onThemeChange } from "../palette.js";
import * as leaflet from "../vendor/leaflet.js";
import { draw, HINTS, regionLayer } from "./draw.js";
import { describeDocument, describeRegion, panel } from "./panels.js";
import { filterOf, parseRegion, regionText } from "./region.js";
import { layerOfPlaces, sample, survey } from "./sample.js";
import { createMap, layerOf, loadLand, position } from "./surface.js";

/** @typedef {import("../pages.js").Context} Context */
/** @typedef {import("./region.js").Source} Source */
/** @typedef {import("./region.js").Region} Region */

/** A wheel or a held key moves the map many times, and only the last view is worth a query. */
const SETTLE_MILLISECONDS = 120;

/**
 * The indexed fields. Those of a `2d` index with bounds of its own are taken to lie on a plane.
 * @param {import("../api.js").Document[]} described
 * @returns {Source[]}
 */
function sourcesOf(described) {
  const sources = described.flatMap(({ key, min = -180, max = 180 }) =>
    Object.entries(key)
      .filter(([, kind]) => kind === "2d" || kind === "2dsphere")
      .map(([field, kind]) => ({ field, isSpherical: kind === "2dsphere", isEarth: min === -180 && max === 180 })),
  );
  return sources.filter(({ field }, place) => sources.findIndex((other) => other.field === field) === place);
}

/** @returns {Region} */
function regionAround(/** @type {leaflet.LatLngBounds} */ bounds) {
  return { shape: "rectangle", points: [position(bounds.getSouthWest()), position(bounds.getNorthEast())] };
}

/**
 * Keeps a sample of what is in view on the map, and says how much it is.
 * @param {leaflet.Map} map
 * @param {Source} source
 * @param {number} budget
 * @param {(place: import("./sample.js").Place) => void} onclick
 * @param {Context} context
 */
function followView(map, source, budget, onclick, { collection, remember, signal }) {
  const status = h("div", { className: "muted status", role: "status" });
  const [shown, nextView] = [leaflet.layerGroup().addTo(map), latest(signal)];
  async function refresh() {
    const current = nextView();
    status.ariaBusy = "true";
    remember({ at: [...position(map.getCenter()), map.getZoom()].join("_") });
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MILLISECONDS));
    try {
      current.throwIfAborted();
      const filter = filterOf(regionAround(map.getBounds()), source);
      const { places, isPartial } = await sample(collection, source.field, filter, budget, current);
      shown.clearLayers().addLayer(layerOfPlaces(places, onclick));
      const partial = `An even sample of ${count(budget)} is in view. Zoom in for more.`;
      fill(status, isPartial ? partial : `${counted(places.length, "document")} in view`);
    } catch (error) {
      if (current.aborted) return;
      fill(status, notice(error));
    }
    status.ariaBusy = "false";
  }
  map.on("moveend", refresh);
  onThemeChange(refresh, signal);
  refresh();
  return status;
}

/**
 * The buttons that make a region. What it holds is shown in `panels`.
 * @param {leaflet.Map} map
 * @param {Source} source
 * @param {HTMLElement} panels
 * @param {Context} context
 */
function regionTools(map, source, panels, { collection, parameters, remember, signal }) {
  const [nextRegion, hint] = [latest(signal), h("span", { className: "muted" })];
  let drawing = "";
  /** Ends any drawing and removes the region. Gives the signal that ends what comes next. */
  function begin(shape = "") {
    drawing = shape;
    shapes.press(shape);
    fill(hint, HINTS[shape]);
    remember({ region: "" });
    return nextRegion();
  }
  function select(/** @type {Region} */ region) {
    const current = begin();
    remember({ region: regionText(region) });
    regionLayer(map, source.isEarth, current)(region);
    panels.prepend(panel("In the region", describeRegion(collection, source, region, current), begin, current));
  }
  const shapes = switches(
    [
      ["rectangle", "Rectangle"],
      ["circle", "Circle"],
      ["polygon", "Polygon"],
    ],
    (shape) => (shape === drawing ? begin() : draw(map, shape, source.isEarth, select, begin(shape))),
  );
  addEventListener("keydown", ({ key }) => key === "Escape" && begin(), { signal });
  const kept = parseRegion(parameters.get("region") ?? "");
  if (kept) select(kept);
  const wholeView = button("Whole view", () => select(regionAround(map.getBounds())));
  return [h("span", { className: "muted" }, "Region"), shapes.element, wholeView, hint];
}

/**
 * Gives a function that marks a place and shows its document in `panels`.
 * @param {leaflet.Map} map
 * @param {HTMLElement} panels
 * @param {Context} context
 */
function inspector(map, panels, { collection, signal }) {
  const nextPlace = latest(signal);
  return (/** @type {import("./sample.js").Place} */ { id, parts }) => {
    if (map.getContainer().classList.contains("drawing")) return;
    const current = nextPlace();
    const style = { pane: "shadowPane", className: "picked", interactive: false, radius: 8 };
    const mark = leaflet.layerGroup(parts.map((part) => layerOf(part, style))).addTo(map);
    current.addEventListener("abort", () => mark.remove());
    panels.append(panel("Document", describeDocument(collection, id, current), nextPlace, current));
  };
}

/**
 * @param {HTMLElement} element
 * @param {Context} context
 */
export async function mount(element, context) {
  const { collection, parameters, signal } = context;
  const styles = ["../vendor/leaflet.css", "style.css"].map((path) => stylesheet(new URL(path, import.meta.url)));
  const [described] = await Promise.all([indexes(collection, signal), ...styles]);
  const sources = sourcesOf(described);
  const source = sources.find(({ field }) => field === parameters.get("field")) ?? sources[0];
  if (!source) {
    const example = h("code", {}, 'createIndex({location: "2dsphere"})');
    return fill(
      element,
      empty("This collection has no geo index", "The map shows an indexed field. Try ", example, "."),
    );
  }
  const { budget, bounds, bulk } = await survey(collection, source.field, signal);
  if (bounds.isValid() && Math.max(bounds.getNorth(), -bounds.getSouth()) > 90) source.isEarth = false;
  const land = source.isEarth ? await loadLand(signal) : undefined;
  signal.throwIfAborted();

  const [toolbar, surface] = [h("div", { className: "toolbar" }), h("div", { role: "application", ariaLabel: "Map" })];
  const panels = h("div", { className: "panels" });
  fill(element, toolbar, h("div", { className: "stage" }, surface, panels));
  const map = createMap(surface, land, signal);
  const show = (/** @type {leaflet.LatLngBounds} */ box) =>
    box.isValid()
      ? map.fitBounds(box, {
          padding: [30, 30],
          maxZoom: box.getNorthEast().equals(box.getSouthWest(), 0) ? 6 : 30,
        })
      : map.setView([0, 0], 2);
  const at = (parameters.get("at") ?? "").split("_").map(Number);
  if (at.length === 3 && at.every(Number.isFinite)) map.setView([at[1], at[0]], at[2]);
  else show(bulk);

  const chooseField = (/** @type {string} */ field) => {
    location.hash = address("map", { collection: `${collection.database}.${collection.name}`, field });
  };
  const fields = sources.map(({ field }) => field);
  fill(
    toolbar,
    fields.length > 1 && field("Field", choice(fields, source.field, chooseField)),
    button("Show all", () => show(bounds)),
    ...regionTools(map, source, panels, context),
    followView(map, source, budget, inspector(map, panels, context), context),
  );
}
