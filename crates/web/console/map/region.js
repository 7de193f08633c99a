// A drawn region: its outline, and the filter that selects what the outline shows. Edges are straight on the screen,
// which on a Mercator map is neither along a great circle nor straight in degrees, so long ones are cut into pieces.

/** @typedef {import("./geometry.js").Position} Position */
/**
 * Two opposite corners, a centre and a point of the rim, or the vertices.
 * @typedef {{shape: string, points: Position[]}} Region
 */
/**
 * An indexed field. `isSpherical` is true under a `2dsphere` index, and `isEarth` wherever positions are degrees.
 * @typedef {{field: string, isSpherical: boolean, isEarth: boolean}} Source
 */

export const LATITUDE_MAX = 85.05;
/** A ring that reached longitude 180 on both sides would touch itself. */
const LONGITUDE_MAX = 179.999999;
/** How far a piece of an edge may stray from what is drawn, as a part of the edge's length. */
const STRAY_MAX = 1e-4;
const CIRCLE_VERTICES = 360;
const DEGREE = Math.PI / 180;
/** Makes a polygon the side on its ring's left, so that it may be larger than a hemisphere. */
const WINDING = { type: "name", properties: { name: "urn:x-mongodb:crs:strictwinding:EPSG:4326" } };

const { abs, asin, atan, atan2, cos, hypot, max, min, sin, sqrt } = Math;

/** @returns {Position} */
function ontoMap(/** @type {Position} */ [x, y]) {
  return [max(-LONGITUDE_MAX, min(LONGITUDE_MAX, x)), max(-LATITUDE_MAX, min(LATITUDE_MAX, y))];
}

/** The positions along an edge, without its end. On a Mercator map, a piece of length L bends by at most L² / 8. */
function along(/** @type {Position} */ from, /** @type {Position} */ to) {
  const [north, toNorth] = [from, to].map(([, y]) => Math.asinh(Math.tan(y * DEGREE)));
  const pieces = Math.ceil(sqrt(hypot((to[0] - from[0]) * DEGREE, toNorth - north) / (8 * STRAY_MAX)));
  return Array.from({ length: pieces }, (_, place) => {
    const share = place / pieces;
    const y = place === 0 || north === toNorth ? from[1] : atan(Math.sinh(north + share * (toNorth - north))) / DEGREE;
    return /** @type {Position} */ ([from[0] + share * (to[0] - from[0]), y]);
  });
}

/** In radians on the Earth, where a circle stops short of the poles, and otherwise in the coordinates' unit. */
function radiusOf(/** @type {Position[]} */ [[x, y], [rimX, rimY]], /** @type {boolean} */ isEarth) {
  if (!isEarth) return hypot(rimX - x, rimY - y);
  const haversine = (/** @type {number} */ degrees) => sin((degrees * DEGREE) / 2) ** 2;
  const angle = 2 * asin(sqrt(haversine(rimY - y) + cos(y * DEGREE) * cos(rimY * DEGREE) * haversine(rimX - x)));
  return min(angle, (89 - abs(y)) * DEGREE);
}

/** @returns {Position[]} */
function circle(/** @type {Position[]} */ points, /** @type {boolean} */ isEarth) {
  const [[x, y], radius] = [points[0], radiusOf(points, isEarth)];
  return Array.from({ length: CIRCLE_VERTICES }, (_, place) => {
    const bearing = (2 * Math.PI * place) / CIRCLE_VERTICES;
    if (!isEarth) return [x + radius * sin(bearing), y + radius * cos(bearing)];
    const north = sin(y * DEGREE) * cos(radius) + cos(y * DEGREE) * sin(radius) * cos(bearing);
    const east = atan2(sin(bearing) * sin(radius) * cos(y * DEGREE), cos(radius) - sin(y * DEGREE) * north);
    return [x + east / DEGREE, asin(north) / DEGREE];
  });
}

/**
 * The ring around a region, without its first position again.
 * @param {Region} region
 * @param {boolean} isEarth
 * @returns {Position[]}
 */
export function outline({ shape, points }, isEarth) {
  let corners = isEarth ? points.map(ontoMap) : points;
  if (shape === "circle") return circle(corners, isEarth);
  if (shape === "rectangle") {
    const [one, other] = corners;
    corners = [one, [other[0], one[1]], other, [one[0], other[1]]];
  }
  return isEarth ? corners.flatMap((corner, place) => along(corner, corners[(place + 1) % corners.length])) : corners;
}

/** A GeoJSON polygon of what a ring encloses on the map. */
function polygon(/** @type {Position[]} */ ring) {
  const [[startX, startY], closed] = [ring[0] ?? [0, 0], [...ring, ...ring.slice(0, 1)]];
  const twiceArea = ring.reduce(
    (sum, [x, y], place) =>
      sum + (x - startX) * (closed[place + 1][1] - startY) - (closed[place + 1][0] - startX) * (y - startY),
    0,
  );
  if (twiceArea < 0) closed.reverse();
  return { type: "Polygon", coordinates: [closed.map(([x, y]) => [x - 360 * Math.round(x / 360), y])], crs: WINDING };
}

/**
 * The filter for the documents that lie in a region or reach into it.
 * @param {Region} region
 * @param {Source} source
 */
export function filterOf(region, { field, isSpherical, isEarth }) {
  if (isSpherical) {
    const ring = outline(region, true);
    // A region beyond the edge of the map is squeezed to a line, which is no polygon.
    const isFlat = [0, 1].some((axis) => ring.every((position) => position[axis] === ring[0][axis]));
    return { [field]: isFlat ? { $in: [] } : { $geoIntersects: { $geometry: polygon(ring) } } };
  }
  const within = (/** @type {object} */ shape) => ({ [field]: { $geoWithin: shape } });
  if (region.shape === "polygon") return within({ $polygon: outline(region, isEarth) });
  if (region.shape === "circle") {
    const points = isEarth ? region.points.map(ontoMap) : region.points;
    return within({ [isEarth ? "$centerSphere" : "$center"]: [points[0], radiusOf(points, isEarth)] });
  }
  const [[x, y], [otherX, otherY]] = region.points;
  return within({ $box: [min, max].map((end) => [end(x, otherX), end(y, otherY)]) });
}

/** A region as the address holds it. */
export function regionText(/** @type {Region} */ { shape, points }) {
  return [shape, ...points.flat()].join("_");
}

/**
 * @param {string} text
 * @returns {Region | undefined}
 */
export function parseRegion(text) {
  const [shape, ...words] = text.split("_");
  const numbers = words.map(Number);
  const isTwo = (shape === "rectangle" || shape === "circle") && numbers.length === 4;
  const isMany = shape === "polygon" && numbers.length >= 6 && numbers.length % 2 === 0;
  if (!(isTwo || isMany) || !numbers.every(Number.isFinite)) return undefined;
  const points = Array.from({ length: numbers.length / 2 }, (_, place) => numbers.slice(2 * place, 2 * place + 2));
  return { shape, points: /** @type {Position[]} */ (points) };
}
