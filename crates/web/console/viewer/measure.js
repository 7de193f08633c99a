// What a sample says of its points: where most of them lie, and how far apart.

/** So many values give a quantile closely enough. */
const VALUES_MAX = 8192;
/** A cell of this many spacings holds enough points to count, and is small beside the changes in density. */
const CELL_SPACINGS = 4;

/**
 * The values below which the given shares lie.
 * @param {Float32Array} values
 * @param {number[]} shares From 0 to 1.
 * @param {number} [axis] Which of each three values to take, if they are positions.
 */
export function quantiles(values, shares, axis) {
  const [width, first] = axis === undefined ? [1, 0] : [3, axis];
  const count = values.length / width;
  const length = Math.min(count, VALUES_MAX);
  const sorted = Float32Array.from({ length }, (_, at) => values[Math.floor((at * count) / length) * width + first]);
  sorted.sort();
  return shares.map((share) => sorted[Math.round(share * (length - 1))]);
}

/**
 * The distance between neighbours where the typical point lies. Points are counted in cubes, since a box's area says
 * nothing of a wall, a road or a coast.
 * @param {Float32Array} offsets
 * @param {import("../vendor/three.js").Vector3} scale From offsets to the scene's units.
 * @param {import("../vendor/three.js").Vector3} size Of the points' box, in the scene's units.
 */
export function spacingOf(offsets, scale, size) {
  const count = offsets.length / 3;
  const [, middle, longest] = size.toArray().sort((left, right) => left - right);
  let spacing = Math.max(Math.sqrt((longest * middle) / count), longest / count);
  const cells = new Float64Array(count);
  for (let round = 0; round < 2 && spacing > 0; round++) {
    const side = spacing * CELL_SPACINGS;
    const [x, y, z] = scale.toArray().map((factor) => factor / side);
    for (let at = 0; at < count; at++) {
      const column = Math.floor(offsets[3 * at] * x) * 2 ** 17 + Math.floor(offsets[3 * at + 1] * y);
      cells[at] = column * 2 ** 17 + Math.floor(offsets[3 * at + 2] * z);
    }
    spacing = side / Math.sqrt(typicalRun(cells.sort()));
  }
  return spacing;
}

/**
 * How many equal values the typical value is among, as a geometric mean.
 * @param {Float64Array} sorted
 */
function typicalRun(sorted) {
  let [sum, start] = [0, 0];
  for (let end = 1; end <= sorted.length; end++) {
    if (sorted[end] === sorted[start]) continue;
    sum += (end - start) * Math.log(end - start);
    start = end;
  }
  return Math.exp(sum / sorted.length);
}
