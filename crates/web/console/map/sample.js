// The documents on the map. However large the collection, a view holds an even sample of bounded size.

import { aggregate } from "../api.js";
import { themeColour } from "../palette.js";
import * as leaflet from "../vendor/leaflet.js";
import { partsAt, positionsOf } from "./geometry.js";
import { latLng, layerOf } from "./surface.js";

const POINTS_MAX = 10_000;
/** A line or a polygon can have any number of vertices, so fewer are fetched. */
const SHAPES_MAX = 1_000;
const PROBED = 100;
/** The share of the positions on each side that may be strays, such as a country's far islands. */
const STRAY_SHARE = 0.02;

/** @typedef {{id: unknown, parts: import("./geometry.js").Part[]}} Place */

/**
 * Up to `budget` of the matches, and whether there are more.
 * @param {import("../api.js").Collection} collection
 * @param {string} field
 * @param {object} filter
 * @param {number} budget
 * @param {AbortSignal} signal
 */
export async function sample(collection, field, filter, budget, signal) {
  const pipeline = [{ $match: filter }, { $thin: { budget: budget + 1 } }, { $project: { [field]: 1 } }];
  const [found, path] = [await aggregate(collection, pipeline, signal), field.split(".")];
  const places = found.slice(0, budget).map((document) => ({ id: document._id, parts: partsAt(document, path) }));
  return { places, isPartial: found.length > budget };
}

/**
 * The bounds of all but the strays, if those would leave the rest small, and else `bounds`.
 * @param {import("./geometry.js").Position[]} positions
 * @param {leaflet.LatLngBounds} bounds
 */
function bulkOf(positions, bounds) {
  const strays = Math.floor(positions.length * STRAY_SHARE);
  if (strays === 0) return bounds;
  const [xs, ys] = [0, 1].map((axis) => Float64Array.from(positions, (position) => position[axis]).sort());
  const bulk = leaflet.latLngBounds([strays, xs.length - 1 - strays].map((place) => latLng([xs[place], ys[place]])));
  return bulk.pad(0.5).contains(bounds) || bulk.getSouthWest().equals(bulk.getNorthEast(), 0) ? bounds : bulk.pad(0.1);
}

/**
 * How many documents a view may hold, and the bounds of a sample of them all and of its bulk, which are not valid if it
 * is empty.
 * @param {import("../api.js").Collection} collection
 * @param {string} field
 * @param {AbortSignal} signal
 */
export async function survey(collection, field, signal) {
  const partsIn = async (/** @type {number} */ budget) => {
    const { places } = await sample(collection, field, { [field]: { $exists: true } }, budget, signal);
    return places.flatMap((place) => place.parts);
  };
  const budget = (await partsIn(PROBED)).every((part) => "point" in part) ? POINTS_MAX : SHAPES_MAX;
  const positions = (await partsIn(budget / 5)).flatMap(positionsOf);
  const bounds = leaflet.latLngBounds(positions.map(latLng));
  return { budget, bounds, bulk: budget === POINTS_MAX ? bulkOf(positions, bounds) : bounds };
}

/**
 * @param {Place[]} places
 * @param {(place: Place) => void} onclick
 */
export function layerOfPlaces(places, onclick) {
  const color = themeColour("accent");
  const radius = places.length > 3000 ? 1.8 : places.length > 300 ? 3 : 5;
  const dot = { color, radius, stroke: false, fillOpacity: 0.75 };
  const shape = { color, weight: 1.2, fillOpacity: 0.14 };
  const layers = places.flatMap((place) =>
    place.parts.map((part) => layerOf(part, "point" in part ? dot : shape).on("click", () => onclick(place))),
  );
  // Points go on top, or one inside a polygon could not be clicked.
  const isPoint = (/** @type {leaflet.Layer} */ layer) => Number(layer instanceof leaflet.CircleMarker);
  return leaflet.layerGroup(layers.sort((one, other) => isPoint(one) - isPoint(other)));
}
