// Drawing a region by clicks, so that the map can still be dragged and zoomed between them.

import * as leaflet from "../vendor/leaflet.js";
import { outline } from "./region.js";
import { latLng, pointer } from "./surface.js";

/** A click this near an earlier one means that one. */
const SNAP_PIXELS = 6;

/** @type {Record<string, string>} */
export const HINTS = {
  rectangle: "Click two opposite corners. Esc cancels.",
  circle: "Click the centre, and then the rim. Esc cancels.",
  polygon: "Click each corner, and the first or the last again to finish. Esc cancels.",
};

/**
 * An outline for regions, above the documents and out of the way of clicks. It goes when `signal` aborts.
 * @param {leaflet.Map} map
 * @param {boolean} isEarth
 * @param {AbortSignal} signal
 */
export function regionLayer(map, isEarth, signal) {
  const pane = "shadowPane";
  const layer = leaflet.polygon([], { pane, className: "region", interactive: false, smoothFactor: 0.2 }).addTo(map);
  signal.addEventListener("abort", () => layer.remove());
  return (/** @type {import("./region.js").Region} */ region) => layer.setLatLngs(outline(region, isEarth).map(latLng));
}

/**
 * Follows the user's clicks until the shape is whole, and then calls `onfinish`, which must abort `signal`.
 * @param {leaflet.Map} map
 * @param {string} shape
 * @param {boolean} isEarth
 * @param {(region: import("./region.js").Region) => void} onfinish
 * @param {AbortSignal} signal
 */
export function draw(map, shape, isEarth, onfinish, signal) {
  /** @type {import("./geometry.js").Position[]} */
  const points = [];
  const preview = regionLayer(map, isEarth, signal);
  const handlers = {
    mousemove(/** @type {leaflet.LeafletMouseEvent} */ event) {
      if (points.length > 0) preview({ shape, points: [...points, pointer(map, event)] });
    },
    click(/** @type {leaflet.LeafletMouseEvent} */ event) {
      const pixel = map.mouseEventToContainerPoint(event.originalEvent);
      const ends = [...points.slice(0, 1), ...points.slice(-1)];
      const repeats = ends.some((end) => map.latLngToContainerPoint(latLng(end)).distanceTo(pixel) < SNAP_PIXELS);
      if (!repeats) points.push(pointer(map, event));
      if (shape === "polygon" ? repeats && points.length >= 3 : points.length === 2) onfinish({ shape, points });
    },
  };
  map.on(handlers).doubleClickZoom.disable();
  map.getContainer().classList.add("drawing");
  signal.addEventListener("abort", () => {
    map.off(handlers).getContainer().classList.remove("drawing");
    // The click that finishes a polygon may be the second of a double click, whose event is still to come.
    setTimeout(() => map.getContainer().classList.contains("drawing") || map.doubleClickZoom.enable());
  });
}
