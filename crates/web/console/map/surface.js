// The Leaflet map that everything is drawn on: the Earth with the outlines of its countries, or a bare plane. Leaflet
// takes a string for markup, so it is never given one that was stored.

import { h } from "../dom.js";
import { onThemeChange, themeColour } from "../palette.js";
import * as leaflet from "../vendor/leaflet.js";
import { feature } from "../vendor/topojson.js";
import { partsOf } from "./geometry.js";
import { LATITUDE_MAX } from "./region.js";

/** Any closer, the outlines are so coarse that they would put towns in the sea. */
const LAND_ZOOM_MAX = 8;

/** @typedef {import("./geometry.js").Position} Position */

export function latLng(/** @type {Position} */ [x, y]) {
  return leaflet.latLng(y, x);
}

/** @returns {Position} */
export function position(/** @type {leaflet.LatLng} */ { lng, lat }) {
  return [lng, lat];
}

/** Where the pointer is. The event's own position is that of the dot under it, if there is one. */
export function pointer(/** @type {leaflet.Map} */ map, /** @type {leaflet.LeafletMouseEvent} */ event) {
  return position(map.mouseEventToLatLng(event.originalEvent));
}

/**
 * @param {import("./geometry.js").Part} part
 * @param {leaflet.PathOptions & {radius?: number}} style
 */
export function layerOf(part, style) {
  if ("point" in part) return leaflet.circleMarker(latLng(part.point), { radius: 4, ...style });
  if ("line" in part) return leaflet.polyline(part.line.map(latLng), { ...style, fill: false });
  const rings = part.rings.map((ring) => ring.map(latLng));
  return leaflet.polygon(rings, style);
}

/** The outlines of the countries. */
export async function loadLand(/** @type {AbortSignal} */ signal) {
  const topology = await (await fetch(new URL("../vendor/countries.json", import.meta.url), { signal })).json();
  const countries = /** @type {any} */ (feature(topology, topology.objects.countries));
  return partsOf(countries.features.map((/** @type {{geometry: object}} */ country) => country.geometry));
}

/**
 * @param {leaflet.Map} map
 * @param {import("./geometry.js").Part[]} parts
 * @param {AbortSignal} signal
 */
function showLand(map, parts, signal) {
  map.createPane("land").style.zIndex = "300";
  const style = { renderer: leaflet.canvas({ pane: "land" }), interactive: false, weight: 0.7, fillOpacity: 1 };
  const land = leaflet.featureGroup(parts.map((part) => layerOf(part, style)));
  const paint = () => land.setStyle({ color: themeColour("coast"), fillColor: themeColour("land") });
  paint();
  onThemeChange(paint, signal);
  map.on("load zoomend", () => {
    const isShown = map.getContainer().classList.toggle("sea", map.getZoom() <= LAND_ZOOM_MAX);
    if (isShown) map.addLayer(land);
    else map.removeLayer(land);
  });
}

/**
 * A map with no view yet, which lasts until `signal` aborts. It is of the Earth if it is given land.
 * @param {HTMLElement} element
 * @param {import("./geometry.js").Part[] | undefined} land
 * @param {AbortSignal} signal
 */
export function createMap(element, land, signal) {
  const world = leaflet.latLngBounds([-LATITUDE_MAX, -220], [LATITUDE_MAX, 220]);
  const map = leaflet.map(element, {
    ...(land ? { minZoom: 1, maxZoom: 25, maxBounds: world } : { crs: leaflet.CRS.Simple, minZoom: -30, maxZoom: 30 }),
    renderer: leaflet.canvas({ tolerance: 3 }),
    attributionControl: false,
    zoomSnap: 0.25,
    // An animation's timer would outlive a map that is removed meanwhile.
    zoomAnimation: false,
  });
  // Leaflet can lose track of a frame that it has asked for, which would then throw on a removed map.
  signal.addEventListener("abort", () => requestAnimationFrame(() => map.remove()));
  if (land) {
    showLand(map, land, signal);
    leaflet.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
  }
  const readout = h("div", { className: "readout" });
  Object.assign(new leaflet.Control({ position: "bottomleft" }), { onAdd: () => readout }).addTo(map);
  map.on("mousemove", (event) => {
    readout.textContent = pointer(map, event)
      .map((number) => number.toFixed(land ? 6 : 3))
      .join(", ");
  });
  return map;
}
