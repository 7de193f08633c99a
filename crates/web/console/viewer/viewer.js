// Joins the camera, the tiles, the painter and the inspector. It draws only when something has changed.

import { fill, h, notice } from "../dom.js";
import { counted } from "../format.js";
import { Cloud, fetchFirst } from "./cloud.js";
import { Colouring } from "./colouring.js";
import { Inspector } from "./inspector.js";
import { Navigation } from "./navigation.js";
import { Painter } from "./painter.js";
import { pick } from "./pick.js";

/** A press that moves farther is a drag. */
const CLICK_PIXELS_MAX = 4;
/** Browsers limit how often the address may change. */
const REST_MILLISECONDS = 400;
const HELP = "Drag to turn, right-drag to move, scroll to zoom. Click a point to inspect it.";
const KEYS = "Arrows move, Shift and arrows turn, plus and minus zoom, and Enter inspects the point in the middle.";

export class Viewer {
  style = { isLit: true, magnification: 1, budget: 2_000_000 };
  #canvas = h("canvas", { tabIndex: 0, role: "application", ariaLabel: `Point cloud. ${KEYS}` });
  #status = h("p", { className: "progress" });
  #failure = h("div", { className: "failure" });
  #painter = new Painter(this.#canvas);
  #resizes = new ResizeObserver(() => this.redraw());
  #reload = new AbortController();
  #animation = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #rest;
  /** @type {unknown} */
  #shownError;

  /**
   * @param {HTMLElement} stage
   * @param {import("../pages.js").Context} context
   * @param {import("./sample.js").Sample} first
   * @param {import("./frame.js").Frame} frame
   */
  constructor(stage, context, first, frame) {
    const redraw = () => this.redraw();
    this.context = context;
    this.frame = frame;
    this.colouring = new Colouring(first, redraw);
    this.cloud = this.#cloudOf(first);
    this.inspector = new Inspector(context.collection, frame, (positions) => {
      this.#painter.mark(positions);
      redraw();
    });
    const footer = h("footer", {}, h("p", {}, HELP), this.#status);
    fill(stage, this.#canvas, this.colouring.legend, this.inspector.element, this.#failure, footer);
    this.navigation = new Navigation(this.#canvas, first, frame, () => {
      clearTimeout(this.#rest);
      this.#rest = setTimeout(() => context.remember({ view: this.navigation.view }), REST_MILLISECONDS);
      redraw();
    });
    this.navigation.show(context.parameters.get("view"));
    this.#resizes.observe(this.#canvas);
    this.#listen();
  }

  /** @param {import("./sample.js").Sample} first */
  #cloudOf(first) {
    this.colouring.forgetShards();
    const cloud = new Cloud(this.context.collection, first, this.frame, this.colouring, () => this.redraw());
    this.#painter.scene.add(cloud.group);
    return cloud;
  }

  #listen() {
    const canvas = this.#canvas;
    /** @type {(x: number, y: number) => void} */
    const inspect = (x, y) => {
      const position = pick(this.cloud, this.navigation, x, y);
      if (position) this.inspector.open(position);
      else this.inspector.close();
    };
    let pressed = { x: 0, y: 0 };
    canvas.addEventListener("pointerdown", ({ x, y }) => {
      pressed = { x, y };
    });
    canvas.addEventListener("click", ({ x, y, offsetX, offsetY }) => {
      if (Math.hypot(x - pressed.x, y - pressed.y) <= CLICK_PIXELS_MAX) inspect(offsetX, offsetY);
    });
    canvas.addEventListener("dblclick", ({ offsetX, offsetY }) => {
      const position = pick(this.cloud, this.navigation, offsetX, offsetY);
      if (position) this.navigation.approach(position, 0.4);
    });
    canvas.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") inspect(canvas.clientWidth / 2, canvas.clientHeight / 2);
      if (key === "Escape") this.inspector.close();
    });
    canvas.addEventListener("webglcontextrestored", () => this.redraw());
  }

  /**
   * Owners cost more to read than the other sources, so they are fetched only while they are shown.
   * @param {import("./colouring.js").Source} source
   */
  async colourBy(source) {
    this.#reload.abort();
    this.#reload = new AbortController();
    const { signal } = this.#reload;
    const byShard = source === "shard";
    if (byShard !== this.cloud.byShard) {
      try {
        const first = await fetchFirst(this.context.collection, byShard, signal);
        signal.throwIfAborted();
        this.cloud.dispose();
        this.cloud = this.#cloudOf(first);
      } catch (error) {
        if (!signal.aborted) fill(this.#failure, notice(error));
        return;
      }
    }
    this.#report(undefined);
    this.colouring.choose(source);
  }

  redraw() {
    if (this.context.signal.aborted) return;
    this.#status.ariaBusy = "true";
    this.#animation ||= requestAnimationFrame(() => {
      const { cloud, navigation, style } = this;
      this.#animation = 0;
      navigation.prepare(cloud.root.box);
      cloud.update(navigation.camera, navigation.focalPixels, style.budget);
      this.#painter.draw(navigation.camera, navigation.focalPixels, style);
      this.#status.textContent = `${counted(cloud.shownPoints, "point")}${cloud.isSettled ? "" : ", refining…"}`;
      this.#status.ariaBusy = String(!cloud.isSettled);
      if (cloud.error !== this.#shownError) this.#report(cloud.error);
    });
  }

  /** @param {unknown} error */
  #report(error) {
    this.#shownError = error;
    fill(this.#failure, error !== undefined && notice(error));
  }

  dispose() {
    cancelAnimationFrame(this.#animation);
    clearTimeout(this.#rest);
    this.#reload.abort();
    this.#resizes.disconnect();
    this.inspector.close();
    for (const part of [this.cloud, this.colouring, this.navigation, this.#painter]) part.dispose();
  }
}
