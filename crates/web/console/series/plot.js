// Bins as a line through their means, in a band from their least to their greatest values. Times are in UTC.

import { chartAxes, seriesColour } from "../palette.js";
import uPlot from "../vendor/uplot.js";

/** The line breaks where the next bin lies this many times as far off as it usually does. */
const GAP_STEPS_MIN = 5;
const NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 });
const TICKS = [
  [365 * 86_400_000, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86_400_000, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86_400_000, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60_000, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [1000, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, ":{ss}.{fff}", "\n{D} {MMM} {HH}:{mm}", null, null, null, "\n{HH}:{mm}", null, 1],
];

/**
 * Times, means, least and greatest values, with a hole in each gap.
 * @param {import("./readings.js").Bin[]} bins
 * @returns {uPlot.AlignedData}
 */
function columns(bins) {
  const steps = bins.slice(1).map(({ start }, before) => start - bins[before].start);
  const usual = steps.toSorted((one, other) => one - other)[steps.length >> 1];
  const rows = bins.flatMap(({ start, mean, least, most }, at) => {
    const own = [start, mean, least, most];
    return steps[at] >= GAP_STEPS_MIN * usual ? [own, [start + usual, null, null, null]] : [own];
  });
  return [rows.map(([start]) => Number(start)), ...[1, 2, 3].map((column) => rows.map((row) => row[column]))];
}

/**
 * @param {HTMLElement} element
 * @param {{bins: import("./readings.js").Bin[], range: import("./readings.js").Range, label: string}} shown
 * @param {(range: import("./readings.js").Range) => void} onzoom
 */
export function plot(element, { bins, range, label }, onzoom) {
  const [colour, { bottom, side }] = [seriesColour(0), chartAxes(element)];
  /** @type {uPlot.Series["value"]} */
  const value = (_, number) => (number === null ? "–" : NUMBERS.format(number));
  const edge = { stroke: `${colour}55`, width: 0.5, points: { show: false }, value };
  /** @type {uPlot.Options} */
  const options = {
    width: element.clientWidth,
    height: Math.max(160, element.clientHeight - 44),
    padding: [16, 32, 0, 0],
    ms: 1,
    tzDate: (milliseconds) => uPlot.tzDate(new Date(milliseconds), "Etc/UTC"),
    scales: { x: { range: () => [Math.min(range.from, bins[0].start), Math.max(range.to, range.from + 1)] } },
    axes: [{ ...bottom, space: 90, values: TICKS }, side],
    series: [
      { label: "From", value: (_, start) => (start === null ? "–" : new Date(start).toISOString()) },
      { label, stroke: colour, width: 1.5, value, points: { fill: colour, filter: lonely } },
      { label: "Least", ...edge },
      { label: "Greatest", ...edge },
    ],
    bands: [{ series: [3, 2], fill: `${colour}33` }],
    cursor: { y: false, drag: { setScale: false } },
    hooks: {
      setSelect: [
        (drawn) => {
          const { left, width } = drawn.select;
          const [from, to] = [left, left + width].map((pixels) => Math.round(drawn.posToVal(pixels, "x")));
          if (width > 3) onzoom({ from, to });
        },
      ],
    },
  };
  return new uPlot(options, columns(bins), element);
}

/**
 * The points to draw: all if there is room, and else those that have no neighbour.
 * @param {uPlot} drawn
 * @param {number} series
 * @param {boolean} showsAll
 */
function lonely({ data }, series, showsAll) {
  const means = [...data[series]];
  const isLonely = (/** @type {number} */ at) => [at - 1, at + 1].every((other) => (means[other] ?? null) === null);
  return showsAll ? null : [...means.keys()].filter((at) => means[at] !== null && isLonely(at));
}
