// Stored locations, in any of the forms that a geo index takes, as parts to draw.

import { isDocument, numberOf } from "../format.js";

/** @typedef {[number, number]} Position The longitude, or X, comes first. */
/** @typedef {{point: Position} | {line: Position[]} | {rings: Position[][]}} Part */

/**
 * @param {any} value
 * @returns {Position | undefined}
 */
function pairOf(value) {
  if (!Array.isArray(value) && !isDocument(value)) return undefined;
  const [x, y] = Object.values(value).map(numberOf);
  return x === undefined || y === undefined ? undefined : [x, y];
}

/**
 * Shifts longitudes by whole turns, so that no edge jumps across the map where it crosses longitude 180.
 * @param {unknown[]} coordinates
 */
function lineOf(coordinates) {
  const line = coordinates.map(pairOf).filter((position) => position !== undefined);
  const turns = (/** @type {number} */ degrees) => 360 * Math.round(degrees / 360);
  for (let place = 1; place < line.length; place++) line[place][0] -= turns(line[place][0] - line[place - 1][0]);
  const shift = turns(line.reduce((sum, [x]) => sum + x, 0) / line.length);
  return line.map(([x, y]) => /** @type {Position} */ ([x - shift, y]));
}

/**
 * A ring that goes round a pole ends a turn from where it began, and is closed through that pole.
 * @param {unknown[]} coordinates
 * @returns {Position[]}
 */
function ringOf(coordinates) {
  const ring = lineOf(coordinates);
  const [first, last] = [ring[0], ring[ring.length - 1]];
  if (!first || Math.abs(first[0] - last[0]) < 180) return ring;
  const pole = ring.reduce((sum, [, y]) => sum + y, 0) < 0 ? -90 : 90;
  return [...ring, [last[0], pole], [first[0], pole]];
}

/**
 * A partial index lets anything be stored beside what it holds, so what is no location has no parts.
 * @param {any} value
 * @returns {Part[]}
 */
export function partsOf(value) {
  const point = pairOf(value);
  if (point) return [{ point }];
  if (Array.isArray(value)) return value.flatMap(partsOf);
  if (value?.type === "GeometryCollection") return partsOf(value.geometries);
  const coordinates = value?.coordinates;
  if (!Array.isArray(coordinates)) return [];
  const lists = coordinates.filter(Array.isArray);
  switch (value.type) {
    case "LineString":
      return [{ line: lineOf(coordinates) }];
    case "MultiLineString":
      return lists.map((line) => ({ line: lineOf(line) }));
    case "Polygon":
      return [{ rings: lists.map(ringOf) }];
    case "MultiPolygon":
      return lists.flatMap((rings) => partsOf({ type: "Polygon", coordinates: rings }));
    default:
      return partsOf(coordinates);
  }
}

/**
 * The parts of every location at a dotted path, which may lead through arrays of documents.
 * @param {any} value
 * @param {string[]} path
 * @returns {Part[]}
 */
export function partsAt(value, path) {
  if (path.length === 0) return partsOf(value);
  if (Array.isArray(value)) return value.flatMap((element) => partsAt(element, path));
  return isDocument(value) ? partsAt(value[path[0]], path.slice(1)) : [];
}

/** @param {Part} part */
export function positionsOf(part) {
  if ("point" in part) return [part.point];
  return "line" in part ? part.line : part.rings.flat();
}
