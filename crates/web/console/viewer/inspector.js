// The panel that shows a point's document and its nearest neighbours among all the stored points, drawn or not.

import { aggregate } from "../api.js";
import { button, documentView, fill, h, notice, table } from "../dom.js";
import { brief } from "../format.js";

/** @typedef {import("../api.js").Document} Document */
/** @typedef {import("../vendor/three.js").Vector3} Vector3 */

const NEIGHBOURS = 8;
const DISTANCE = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export class Inspector {
  element = h("aside", { className: "overlay inspector", ariaLabel: "Point", hidden: true });
  #request = new AbortController();

  /**
   * @param {import("../api.js").Collection} collection
   * @param {import("./frame.js").Frame} frame
   * @param {(positions: Vector3[]) => void} mark Is given the point and then its neighbours, or nothing.
   */
  constructor(collection, frame, mark) {
    this.collection = collection;
    this.frame = frame;
    this.mark = mark;
  }

  /**
   * @param {Vector3} position
   * @param {Document} [known] Tells the point from others at the same position.
   */
  async open(position, known) {
    this.#request.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    this.mark([position]);
    try {
      const found = await this.#nearest(position, signal);
      const point = known ?? found[0];
      if (!point) throw new Error("The point is no longer there.");
      const others = found.filter(({ _id }) => JSON.stringify(_id) !== JSON.stringify(point._id));
      this.#describe(point, others.slice(0, NEIGHBOURS));
    } catch (error) {
      if (!signal.aborted) this.#show(notice(error));
    }
  }

  /**
   * @param {Vector3} position
   * @param {AbortSignal} signal
   */
  async #nearest(position, signal) {
    const { frame } = this;
    // Degrees and heights make no distance together, so the search is on the ground and its results are sorted here.
    const to = frame.fromScene(position).slice(0, frame.isInDegrees ? 2 : 3);
    const $nearest = { to, count: NEIGHBOURS + 1, query: { Z: { $type: "number" } } };
    const distance = (/** @type {Document} */ point) => frame.positionOf(point).distanceTo(position);
    const found = await aggregate(this.collection, [{ $nearest }], signal);
    return found.sort((left, right) => distance(left) - distance(right));
  }

  /**
   * @param {Document} point
   * @param {Document[]} neighbours
   */
  #describe(point, neighbours) {
    const [centre, ...around] = [point, ...neighbours].map((each) => this.frame.positionOf(each));
    const rows = neighbours.map((neighbour, place) => [
      button(brief(neighbour._id, 24), () => this.open(around[place], neighbour)),
      DISTANCE.format(around[place].distanceTo(centre)),
    ]);
    this.mark([centre, ...around]);
    this.#show(documentView(point), rows.length > 0 && table(["Neighbour", { number: "Distance" }], rows));
  }

  /** @param {...import("../dom.js").Child} content */
  #show(...content) {
    const close = button("Close", () => this.close());
    const hadFocus = this.element.contains(document.activeElement);
    fill(this.element, h("header", {}, h("h2", {}, "Point"), close), ...content);
    this.element.hidden = false;
    if (hadFocus) close.focus();
  }

  close() {
    this.#request.abort();
    this.element.hidden = true;
    this.mark([]);
  }
}
