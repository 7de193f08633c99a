// Finds the drawn point under the pointer.

import { Matrix4, Raycaster, Vector2, Vector3 } from "../vendor/three.js";

/** Within this of the pointer, the point in front wins. Farther out, the one nearest to the pointer does. */
const DIRECT_PIXELS = 2;
const REACH_PIXELS = 12;

/**
 * @param {import("./cloud.js").Cloud} cloud
 * @param {import("./navigation.js").Navigation} navigation
 * @param {number} x In pixels from the canvas's left.
 * @param {number} y In pixels from its top.
 * @returns {Vector3 | undefined} A position in the scene.
 */
export function pick(cloud, { camera, canvas, focalPixels }, x, y) {
  const [halfWidth, halfHeight] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
  const pointer = new Vector2(x / halfWidth - 1, 1 - y / halfHeight);
  const caster = new Raycaster();
  caster.setFromCamera(pointer, camera);
  const [point, toScreen] = [new Vector3(), new Matrix4()];
  let [best, bestPixels, bestDepth] = [/** @type {Vector3 | undefined} */ (undefined), REACH_PIXELS, Infinity];
  for (const tile of cloud.shown) {
    const farthest = tile.box.distanceToPoint(camera.position) + tile.box.getSize(point).length();
    if (!caster.ray.intersectsBox(tile.box.clone().expandByScalar((farthest * REACH_PIXELS) / focalPixels))) continue;
    const { offsets, classes, count } = tile.sample;
    toScreen.copy(camera.projectionMatrix).multiply(camera.matrixWorldInverse).multiply(tile.points.matrixWorld);
    for (let at = 0; at < count; at++) {
      const { x: across, y: up, z: depth } = point.fromArray(offsets, 3 * at).applyMatrix4(toScreen);
      const squared = ((across - pointer.x) * halfWidth) ** 2 + ((up - pointer.y) * halfHeight) ** 2;
      const pixels = Math.max(Math.sqrt(squared), DIRECT_PIXELS);
      if (Math.abs(depth) > 1 || pixels > bestPixels || (pixels === bestPixels && depth >= bestDepth)) continue;
      if (tile.covered.getComponent(tile.quarterOf(at)) || cloud.colouring.hides(classes[at])) continue;
      [bestPixels, bestDepth] = [pixels, depth];
      best = new Vector3().fromArray(offsets, 3 * at).applyMatrix4(tile.points.matrixWorld);
    }
  }
  return best;
}
