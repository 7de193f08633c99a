// Between a collection's coordinates and the scene's, which start among the points so that they stay small.

import { numberOf } from "../format.js";
import { Vector3 } from "../vendor/three.js";

const METRES_PER_DEGREE = 111_195;

export class Frame {
  /**
   * @param {[number, number, number]} origin
   * @param {import("../api.js").Document[]} indexes The `2d` index says whether `X` and `Y` are degrees.
   */
  constructor(origin, indexes) {
    this.origin = new Vector3(...origin);
    this.isInDegrees = indexes.some((index) => /\+proj=longlat\b/.test(index.coordinates?.projection ?? ""));
    const narrowing = Math.max(Math.abs(Math.cos((this.origin.y * Math.PI) / 180)), 0.01);
    this.scale = this.isInDegrees
      ? new Vector3(METRES_PER_DEGREE * narrowing, METRES_PER_DEGREE, 1)
      : new Vector3(1, 1, 1);
  }

  /** @param {number[]} coordinates */
  toScene(coordinates) {
    return new Vector3().fromArray(coordinates).sub(this.origin).multiply(this.scale);
  }

  /** @param {Vector3} position */
  fromScene(position) {
    return position.clone().divide(this.scale).add(this.origin).toArray();
  }

  /** @param {import("../api.js").Document} point */
  positionOf(point) {
    return this.toScene([point.X, point.Y, point.Z].map((value) => numberOf(value) ?? Number.NaN));
  }
}
