// One sample on the graphics card. Its region is cut into four quarters at the median of its points, so quarters hold
// about equal shares however the points are spread. A quarter is not drawn while a finer tile stands in for it.

import { Box3, BufferAttribute, BufferGeometry, Points, Vector2, Vector3, Vector4 } from "../vendor/three.js";
import { pointMaterial } from "./material.js";
import { quantiles, spacingOf } from "./measure.js";

/** Points that stretch this many times as far one way as the other are only cut across. */
const STRETCH_MAX = 3;

/** A part of space that a tile covers, or could. */
export class Quarter {
  /** @type {Tile | undefined} */
  tile;
  /** The points that the coarser tile has here, and their box in the scene. */
  count = 0;
  box = new Box3();
  /** When it was last wanted, as a number that rises. */
  wantedAt = 0;

  /** @param {import("./sample.js").Region} region */
  constructor(region) {
    this.region = region;
  }
}

export class Tile {
  /** For each quarter, 1 while it is left to a finer tile. */
  covered = new Vector4(0, 0, 0, 0);

  /**
   * @param {import("./sample.js").Sample} sample
   * @param {import("./sample.js").Region} region
   * @param {import("./frame.js").Frame} frame
   * @param {import("./colouring.js").Colouring} colouring
   * @param {number} spacingMax The coarser tile's spacing, which a few stray points must not outgrow.
   */
  constructor(sample, region, frame, colouring, spacingMax = Infinity) {
    const { offsets, count, origin } = sample;
    this.sample = sample;
    const position = frame.toScene(origin);
    const place = (/** @type {Box3} */ box) => {
      if (!box.isEmpty()) for (const corner of [box.min, box.max]) corner.multiply(frame.scale).add(position);
      return box;
    };
    this.box = place(new Box3().setFromArray(offsets));
    const size = this.box.getSize(new Vector3());
    this.spacing = Math.min(spacingOf(offsets, frame.scale, size), spacingMax);

    const median = (/** @type {number} */ axis) => quantiles(offsets, [0.5], axis)[0] ?? 0;
    this.cut = new Vector2(
      size.x * STRETCH_MAX < size.y ? -Infinity : median(0),
      size.y * STRETCH_MAX < size.x ? -Infinity : median(1),
    );
    const [west, south, east, north] = region;
    const [x, y] = [Math.max(west, origin[0] + this.cut.x), Math.max(south, origin[1] + this.cut.y)];
    this.quarters = [
      new Quarter([west, south, x, y]),
      new Quarter([x, south, east, y]),
      new Quarter([west, y, x, north]),
      new Quarter([x, y, east, north]),
    ];
    const point = new Vector3();
    for (let at = 0; at < count; at++) {
      const quarter = this.quarters[this.quarterOf(at)];
      quarter.count++;
      quarter.box.expandByPoint(point.fromArray(offsets, 3 * at));
    }
    for (const quarter of this.quarters) {
      // A quarter that the sample missed may still hold a few points.
      if (quarter.count === 0) quarter.box.copy(this.box);
      else place(quarter.box).expandByScalar(this.spacing);
    }
    /** Cuts cannot part points that stand on one spot. */
    this.isFinest = sample.complete || size.x + size.y === 0;

    const geometry = new BufferGeometry();
    geometry.setAttribute("position", new BufferAttribute(offsets, 3));
    geometry.setAttribute("intensity", new BufferAttribute(sample.intensities, 1));
    geometry.setAttribute("rgb", new BufferAttribute(sample.colours, 3, true));
    geometry.setAttribute("classification", new BufferAttribute(sample.classes, 1, true));
    geometry.setAttribute("owner", new BufferAttribute(colouring.learn(sample), 1, true));
    this.points = new Points(geometry, pointMaterial(this, colouring));
    this.points.position.copy(position);
    this.points.scale.copy(frame.scale);
    this.points.frustumCulled = false;
  }

  /** @param {number} at */
  quarterOf(at) {
    const { offsets } = this.sample;
    return Number(offsets[3 * at] >= this.cut.x) + 2 * Number(offsets[3 * at + 1] >= this.cut.y);
  }

  /**
   * This tile and all the finer ones under it.
   * @returns {Tile[]}
   */
  family() {
    return [this, ...this.quarters.flatMap((quarter) => quarter.tile?.family() ?? [])];
  }

  dispose() {
    this.points.removeFromParent();
    this.points.geometry.dispose();
    this.points.material.dispose();
  }
}
