// An even sample of a region's points, in the binary form that crates/web/src/api/points.rs describes.

import { collectionPath, send } from "../api.js";

/**
 * West, south, east and north. It holds its west and south edges only, and any edge may be infinitely far.
 * @typedef {[number, number, number, number]} Region
 */
/**
 * @typedef {object} Sample
 * @property {number} count
 * @property {boolean} complete Whether the region has no other points.
 * @property {[number, number, number]} origin
 * @property {{name: string, matches: number, count: number}[]} shards If they were asked for. Points are in this order.
 * @property {Float32Array} offsets From the origin, three for each point.
 * @property {Float32Array} intensities
 * @property {Uint16Array} colours Three for each point, as they are stored.
 * @property {Uint8Array} classes
 */

/** @type {Region} */
export const EVERYWHERE = [-Infinity, -Infinity, Infinity, Infinity];
/** The greatest coordinate that `$inside` takes. */
const FAR = 1e100;

/** @param {Region} region */
function filterOf(region) {
  if (!region.some(Number.isFinite)) return {};
  const [west, south, east, north] = region.map((edge) => Math.min(Math.max(edge, -FAR), FAR));
  const rectangle = [
    [west, south],
    [east, north],
  ];
  return { $inside: { rectangle }, X: { $lt: east }, Y: { $lt: north } };
}

/**
 * @param {import("../api.js").Collection} collection
 * @param {{region: Region, budget: number, byShard: boolean}} wanted
 * @param {AbortSignal} signal
 * @returns {Promise<Sample>}
 */
export async function fetchSample(collection, { region, budget, byShard }, signal) {
  const body = { filter: filterOf(region), budget, byShard };
  const bytes = await (await send(`${collectionPath(collection)}/points`, { body, signal })).arrayBuffer();
  const headerBytes = new DataView(bytes).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, headerBytes)));
  const [start, count] = [4 + headerBytes, header.count];
  return {
    shards: [],
    ...header,
    offsets: new Float32Array(bytes, start, 3 * count),
    intensities: new Float32Array(bytes, start + 12 * count, count),
    colours: new Uint16Array(bytes, start + 16 * count, 3 * count),
    classes: new Uint8Array(bytes, start + 22 * count, count),
  };
}
