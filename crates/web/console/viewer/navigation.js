// The camera, and how the mouse, fingers and keys move it. Up is `Z`.

import { Box3, Matrix4, OrbitControls, PerspectiveCamera, Vector3 } from "../vendor/three.js";
import { quantiles } from "./measure.js";

const FIELD_DEGREES = 40;
const HALF_FIELD_TANGENT = Math.tan((FIELD_DEGREES * Math.PI) / 360);
const FILLED_SHARE = 0.88;
/** From the south-west, and above. */
const FIRST_DIRECTION = new Vector3(-0.4, -0.9, 0.75).normalize();
/** @type {Record<string, number | undefined>} */
const ZOOM_KEYS = { "+": 0.8, "=": 0.8, "-": 1.25 };

export class Navigation {
  camera = new PerspectiveCamera(FIELD_DEGREES);

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./sample.js").Sample} first
   * @param {import("./frame.js").Frame} frame
   * @param {() => void} onchange
   */
  constructor(canvas, first, frame, onchange) {
    this.canvas = canvas;
    this.first = first;
    this.frame = frame;
    const spans = [0, 1, 2].map((axis) => quantiles(first.offsets, [0.002, 0.998], axis));
    const corner = (/** @type {number} */ end) =>
      frame.toScene(spans.map((span, axis) => span[end] + first.origin[axis]));
    /** Where all but the stray points lie. */
    this.bulk = new Box3(corner(0), corner(1));
    this.radius = this.bulk.getSize(new Vector3()).length() / 2 || 1;
    this.camera.up.set(0, 0, 1);
    this.controls = new OrbitControls(this.camera, canvas);
    const limits = { minDistance: this.radius * 1e-7, maxDistance: this.radius * 1e3 };
    Object.assign(this.controls, { zoomToCursor: true, screenSpacePanning: false, keyPanSpeed: 30, ...limits });
    this.controls.keyRotateSpeed = 10;
    this.controls.listenToKeyEvents(canvas);
    this.controls.addEventListener("change", onchange);
    canvas.addEventListener("keydown", (event) => {
      const factor = ZOOM_KEYS[event.key];
      if (factor && !event.ctrlKey && !event.metaKey) this.approach(this.controls.target, factor);
    });
  }

  /** The size on the screen of one unit at a distance of one. */
  get focalPixels() {
    return this.canvas.clientHeight / 2 / HALF_FIELD_TANGENT;
  }

  get #aspect() {
    return (this.canvas.clientWidth || 1) / (this.canvas.clientHeight || 1);
  }

  /** The camera and what it looks at, in the collection's coordinates. */
  get view() {
    const coordinates = [this.camera.position, this.controls.target].flatMap((each) => this.frame.fromScene(each));
    return coordinates.map((value) => Number(value.toPrecision(11))).join("_");
  }

  /** @param {string | null} view What `view` once gave. Anything else shows the whole cloud. */
  show(view) {
    const numbers = view?.split("_").map(Number) ?? [];
    const [position, target] = [numbers.slice(0, 3), numbers.slice(3)].map((each) => this.frame.toScene(each));
    const distance = position.distanceTo(target);
    if (numbers.length === 6 && distance > 0 && Number.isFinite(distance)) return this.#move(position, target);
    const centre = this.bulk.getCenter(new Vector3());
    this.#move(centre.clone().addScaledVector(FIRST_DIRECTION, this.#distanceToFit(centre)), centre);
  }

  /**
   * From how far all but the stray points are in the picture.
   * @param {Vector3} centre
   */
  #distanceToFit(centre) {
    const { offsets, origin, count } = this.first;
    const shift = this.frame.toScene(origin).sub(centre);
    const toCamera = new Matrix4().lookAt(FIRST_DIRECTION, new Vector3(), this.camera.up).invert();
    const point = new Vector3();
    const needs = Float32Array.from({ length: count }, (_, at) => {
      const { x, y, z } = point
        .fromArray(offsets, 3 * at)
        .multiply(this.frame.scale)
        .add(shift)
        .applyMatrix4(toCamera);
      return z + Math.max(Math.abs(x) / this.#aspect, Math.abs(y)) / (FILLED_SHARE * HALF_FIELD_TANGENT);
    });
    return Math.max(quantiles(needs, [0.9995])[0], this.radius);
  }

  /**
   * Turns about another point from now on, at a multiple of the camera's distance from it.
   * @param {Vector3} target
   * @param {number} factor
   */
  approach(target, factor) {
    const back = this.camera.position.clone().sub(this.controls.target);
    this.#move(back.setLength(this.camera.position.distanceTo(target) * factor).add(target), target);
  }

  /**
   * @param {Vector3} position
   * @param {Vector3} target
   */
  #move(position, target) {
    this.camera.position.copy(position);
    this.controls.target.copy(target);
    this.controls.update();
  }

  /**
   * Fits the camera to the canvas, and its range of depths to the points.
   * @param {Box3} bounds
   */
  prepare(bounds) {
    const { camera } = this;
    const distance = this.controls.getDistance();
    const farthest = bounds.distanceToPoint(camera.position) + bounds.getSize(new Vector3()).length();
    Object.assign(camera, { aspect: this.#aspect, near: distance / 200, far: 2 * Math.max(farthest, distance) });
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
  }

  dispose() {
    this.controls.dispose();
  }
}
