// What the points' colours stand for: the palette that the shader reads, and the legend that explains it.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { seriesColour } from "../palette.js";
import { DataTexture, Vector2 } from "../vendor/three.js";
import { SOURCES } from "./material.js";
import { quantiles } from "./measure.js";

/** @typedef {typeof SOURCES[number]} Source */

const PALETTE_ENTRIES = 256;
const RAMPS = {
  height: ["#2f4b9e", "#2a8fc4", "#35bfa4", "#9bd66a", "#f7e06e", "#f7a04b", "#ee6352"],
  intensity: ["#23272e", "#8d9199", "#ffffff"],
};
/**
 * The standard classes of LAS 1.4.
 * @type {Record<number, [string, string]>}
 */
const CLASSES = {
  0: ["Never classified", "#8d96a0"],
  1: ["Unclassified", "#b9c0c8"],
  2: ["Ground", "#c9ab80"],
  3: ["Low vegetation", "#bcd97c"],
  4: ["Medium vegetation", "#82c25f"],
  5: ["High vegetation", "#4aa25c"],
  6: ["Building", "#ea7458"],
  7: ["Low noise", "#e055c8"],
  9: ["Water", "#4a9be8"],
  10: ["Rail", "#9b7be8"],
  11: ["Road surface", "#6f7885"],
  13: ["Wire guard", "#f5e663"],
  14: ["Wire conductor", "#f5c542"],
  15: ["Transmission tower", "#d98e32"],
  16: ["Wire connector", "#f0a8a8"],
  17: ["Bridge deck", "#7fd4dc"],
  18: ["High noise", "#ff4d8d"],
};
const ROUNDED = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} code */
function classOf(code) {
  return CLASSES[code] ?? [code < 64 ? "Reserved" : "User defined", seriesColour(code)];
}

/** @param {string} colour Such as `#14a394`. */
function channels(colour) {
  return [1, 3, 5].map((start) => Number.parseInt(colour.slice(start, start + 2), 16));
}

/**
 * @param {string[]} stops
 * @param {number} share From 0 to 1.
 */
function along(stops, share) {
  const place = share * (stops.length - 1);
  const [from, to] = [stops[Math.floor(place)], stops[Math.ceil(place)]].map(channels);
  return from.map((value, channel) => value + (to[channel] - value) * (place % 1));
}

/** @param {string} background */
function swatch(background) {
  return h("span", { className: "swatch", style: { background } });
}

export class Colouring {
  legend = h("section", { className: "overlay legend", ariaLabel: "Legend" });
  #entries = new Uint8Array(4 * PALETTE_ENTRIES);
  uniforms = {
    source: { value: 0 },
    range: { value: new Vector2() },
    palette: { value: new DataTexture(this.#entries, PALETTE_ENTRIES, 1) },
  };
  /** @type {Source} */
  source = "height";
  /** @type {Set<number>} */
  #classes = new Set();
  /** @type {Set<number>} */
  #hiddenClasses = new Set();
  /**
   * Each shard's points in the first sample that named it. Its place here is its place in the palette.
   * @type {Map<string, number>}
   */
  #shards = new Map();

  /**
   * @param {import("./sample.js").Sample} first It sets the ends of the ramps, which leave out stray values.
   * @param {() => void} onchange
   */
  constructor(first, onchange) {
    this.onchange = onchange;
    this.ranges = {
      height: quantiles(first.offsets, [0.005, 0.995], 2).map((offset) => offset + first.origin[2]),
      intensity: quantiles(first.intensities, [0.01, 0.99]),
    };
    const isBlank = {
      rgb: !first.colours.some(Boolean),
      intensity: !first.intensities.some(Boolean),
      class: !first.classes.some(Boolean),
    };
    /** The sources that the collection has values for, the best first. */
    this.sources = SOURCES.filter((source) => source === "height" || source === "shard" || !isBlank[source]);
  }

  /** @param {Source} source */
  choose(source) {
    this.source = source;
    this.#paint();
    this.#explain();
  }

  /** Owners change, so each new cloud counts its own. */
  forgetShards() {
    this.#shards.clear();
  }

  /**
   * Notes a sample's classes and shards, and gives the place in the palette of each point's shard.
   * @param {import("./sample.js").Sample} sample
   */
  learn(sample) {
    const known = this.#classes.size + this.#shards.size;
    for (const code of sample.classes) this.#classes.add(code);
    const owners = new Uint8Array(sample.count);
    let start = 0;
    for (const shard of sample.shards) {
      if (!this.#shards.has(shard.name)) this.#shards.set(shard.name, shard.matches);
      owners.fill([...this.#shards.keys()].indexOf(shard.name), start, start + shard.count);
      start += shard.count;
    }
    if (this.#classes.size + this.#shards.size > known) this.#explain();
    return owners;
  }

  /** @param {number} code */
  hides(code) {
    return this.source === "class" && this.#hiddenClasses.has(code);
  }

  #paint() {
    const { source, uniforms } = this;
    const isRamp = source === "height" || source === "intensity";
    for (let place = 0; place < PALETTE_ENTRIES; place++) {
      const colour = isRamp
        ? along(RAMPS[source], place / (PALETTE_ENTRIES - 1))
        : channels(source === "class" ? classOf(place)[1] : seriesColour(place));
      this.#entries.set([...colour, this.hides(place) ? 0 : 255], 4 * place);
    }
    if (isRamp) uniforms.range.value.fromArray(this.ranges[source]);
    uniforms.source.value = SOURCES.indexOf(source);
    uniforms.palette.value.needsUpdate = true;
    this.onchange();
  }

  #explain() {
    const { source, legend } = this;
    if (source === "height" || source === "intensity") {
      const ramp = h("div", { className: "ramp", style: { background: `linear-gradient(90deg, ${RAMPS[source]})` } });
      const ends = this.ranges[source].map((end) => h("span", {}, ROUNDED.format(end)));
      fill(legend, ramp, h("div", { className: "ends" }, ...ends));
    } else if (source === "class") {
      fill(legend, ...[...this.#classes].sort((left, right) => left - right).map((code) => this.#classSwitch(code)));
    } else {
      const rows = [...this.#shards].map(([name, points], place) =>
        h("p", {}, swatch(seriesColour(place)), name, h("span", { className: "muted" }, count(points))),
      );
      fill(legend, ...(source === "shard" ? rows : []));
    }
  }

  /** @param {number} code */
  #classSwitch(code) {
    const [name, accentColor] = classOf(code);
    const onchange = () => {
      if (!this.#hiddenClasses.delete(code)) this.#hiddenClasses.add(code);
      this.#paint();
    };
    const box = h("input", { type: "checkbox", checked: !this.hides(code), onchange, style: { accentColor } });
    return h("label", {}, box, name, h("span", { className: "muted" }, String(code)));
  }

  dispose() {
    this.uniforms.palette.value.dispose();
  }
}
