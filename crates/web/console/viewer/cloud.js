// Decides which tiles to show for a camera, fetches those that are missing, and forgets those that are long unseen.
// The quarter whose points lie farthest apart on the screen is refined first, until the budget is spent.

import { Frustum, Group, Matrix4 } from "../vendor/three.js";
import { EVERYWHERE, fetchSample } from "./sample.js";
import { Tile } from "./tile.js";

/** @typedef {import("./tile.js").Quarter} Quarter */
/** @typedef {{parent: Tile, place: number, depth: number, pixels: number}} Candidate */

/** The first picture is small, since its points lie all over the disk. */
const FIRST_POINTS = 20_000;
const TILE_POINTS = 50_000;
/** Points that are closer than this on the screen are close enough. */
const SPACING_PIXELS_MIN = 1.25;
const DEPTH_MAX = 24;
/** A browser makes six connections to a server, and a click needs one. */
const REQUESTS_MAX = 4;
/** Tiles out of sight are kept up to this many budgets in all. */
const HELD_BUDGETS_MAX = 2;
const RETRY_MILLISECONDS = 3000;

/**
 * @param {import("../api.js").Collection} collection
 * @param {boolean} byShard
 * @param {AbortSignal} signal
 */
export function fetchFirst(collection, byShard, signal) {
  return fetchSample(collection, { region: EVERYWHERE, budget: FIRST_POINTS, byShard }, signal);
}

export class Cloud {
  group = new Group();
  /**
   * The tiles that are drawn, and how many of their points.
   * @type {Tile[]}
   */
  shown = [];
  shownPoints = 0;
  /** Why the latest request failed, until one succeeds. @type {unknown} */
  error;
  /** Whether every tile that the view wants is here. */
  isSettled = false;
  /** @type {Map<Quarter, AbortController>} */
  #requests = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #pause;
  #updates = 0;

  /**
   * @param {import("../api.js").Collection} collection
   * @param {import("./sample.js").Sample} first
   * @param {import("./frame.js").Frame} frame
   * @param {import("./colouring.js").Colouring} colouring
   * @param {() => void} onchange Called when `update` has more to do.
   */
  constructor(collection, first, frame, colouring, onchange) {
    this.collection = collection;
    this.frame = frame;
    this.colouring = colouring;
    this.onchange = onchange;
    this.byShard = first.shards.length > 0;
    this.root = new Tile(first, EVERYWHERE, frame, colouring);
  }

  /**
   * @param {import("../vendor/three.js").PerspectiveCamera} camera
   * @param {number} focalPixels The size on the screen of one unit at a distance of one.
   * @param {number} budget
   */
  update(camera, focalPixels, budget) {
    const { tiles, missing, points } = this.#choose(camera, focalPixels, budget);
    this.shown = tiles.filter((tile) => tile.covered.toArray().includes(0));
    this.shownPoints = points;
    this.isSettled = missing.length === 0;
    if (this.isSettled) this.error = undefined;
    this.group.clear();
    for (const tile of this.shown) this.group.add(tile.points);

    for (const [quarter, request] of this.#requests) {
      if (quarter.wantedAt === this.#updates) continue;
      request.abort();
      this.#requests.delete(quarter);
    }
    for (const { parent, place } of this.#pause === undefined ? missing : []) {
      const quarter = parent.quarters[place];
      if (this.#requests.size < REQUESTS_MAX && !this.#requests.has(quarter)) this.#fetch(parent, quarter);
    }
    this.#forget(budget * HELD_BUDGETS_MAX);
  }

  /**
   * @param {import("../vendor/three.js").PerspectiveCamera} camera
   * @param {number} focalPixels
   * @param {number} budget
   */
  #choose(camera, focalPixels, budget) {
    const view = new Matrix4().multiplyMatrices(camera.projectionMatrix, camera.matrixWorldInverse);
    const frustum = new Frustum().setFromProjectionMatrix(view);
    const [tiles, candidates, missing] = /** @type {[Tile[], Candidate[], Candidate[]]} */ ([[], [], []]);
    let points = 0;
    /** @type {(tile: Tile, depth: number) => void} */
    const take = (tile, depth) => {
      tiles.push(tile);
      tile.quarters.forEach(({ box, count, region: [west, south, east, north] }, place) => {
        const isSeen = west < east && south < north && frustum.intersectsBox(box);
        tile.covered.setComponent(place, Number(!isSeen));
        if (!isSeen) return;
        points += count;
        const pixels = (tile.spacing * focalPixels) / Math.max(box.distanceToPoint(camera.position), camera.near);
        if (tile.isFinest || depth === DEPTH_MAX || pixels < SPACING_PIXELS_MIN) return;
        candidates.push({ parent: tile, place, depth: depth + 1, pixels });
      });
      candidates.sort((left, right) => left.pixels - right.pixels);
    };
    this.#updates++;
    take(this.root, 0);
    for (let next = candidates.pop(); next; next = candidates.pop()) {
      const quarter = next.parent.quarters[next.place];
      const added = (quarter.tile?.sample.count ?? TILE_POINTS) - quarter.count;
      if (points + missing.length * TILE_POINTS + added > budget) break;
      quarter.wantedAt = this.#updates;
      if (quarter.tile) {
        next.parent.covered.setComponent(next.place, 1);
        points -= quarter.count;
        take(quarter.tile, next.depth);
      } else missing.push(next);
    }
    return { tiles, missing, points };
  }

  /**
   * @param {Tile} parent
   * @param {Quarter} quarter
   */
  async #fetch(parent, quarter) {
    const request = new AbortController();
    this.#requests.set(quarter, request);
    try {
      const wanted = { region: quarter.region, budget: TILE_POINTS, byShard: this.byShard };
      const sample = await fetchSample(this.collection, wanted, request.signal);
      request.signal.throwIfAborted();
      quarter.tile = new Tile(sample, quarter.region, this.frame, this.colouring, parent.spacing);
      this.error = undefined;
    } catch (error) {
      if (request.signal.aborted) return;
      this.error = error;
      this.#pause ??= setTimeout(() => {
        this.#pause = undefined;
        this.onchange();
      }, RETRY_MILLISECONDS);
    }
    this.#requests.delete(quarter);
    this.onchange();
  }

  /** @param {number} heldMax */
  #forget(heldMax) {
    const tiles = this.root.family();
    let held = tiles.reduce((sum, tile) => sum + tile.sample.count, 0);
    if (held <= heldMax) return;
    // A quarter is never wanted later than the one around it, and the reversal puts it first among equals.
    const quarters = tiles.flatMap((tile) => tile.quarters).reverse();
    for (const quarter of quarters.sort((left, right) => left.wantedAt - right.wantedAt)) {
      if (held <= heldMax || quarter.wantedAt === this.#updates) break;
      held -= quarter.tile?.sample.count ?? 0;
      quarter.tile?.dispose();
      quarter.tile = undefined;
    }
  }

  dispose() {
    clearTimeout(this.#pause);
    for (const request of this.#requests.values()) request.abort();
    for (const tile of this.root.family()) tile.dispose();
    this.group.removeFromParent();
  }
}
