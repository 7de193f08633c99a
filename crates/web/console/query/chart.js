// Results as a chart: one field along the bottom, and fields of numbers up the side.

import { choice, empty, field, h } from "../dom.js";
import { brief, dateOf, numberOf } from "../format.js";
import { CHARACTER_PIXELS, chartAxes, onThemeChange, seriesColour } from "../palette.js";
import uPlot from "../vendor/uplot.js";
import { columnsOf } from "./columns.js";

const SERIES_MAX = 8;
/** Up to so many results are bars at first, and more are points. */
const BARS_MAX = 200;
const TICK_CHARACTERS_MAX = 12;
const NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 12 });

function finite(/** @type {unknown} */ value) {
  const number = numberOf(value);
  return number !== undefined && Number.isFinite(number) ? number : null;
}

/**
 * Where each row lies along the bottom. Numbers and dates lie at their value, and anything else gets a place in turn.
 * Rows with no value are left out among the former.
 * @param {unknown[]} values
 */
function bottomOf(values) {
  const present = values.filter((value) => value !== undefined && value !== null);
  const isTime = present.length > 0 && present.every(dateOf);
  const isMeasured = isTime || (present.length > 0 && present.every((value) => numberOf(value) !== undefined));
  const places = values.map((value, row) => {
    if (!isMeasured) return row;
    return isTime ? finite(Number(dateOf(value)) / 1000) : finite(value);
  });
  const marks = places.flatMap((place, row) => (place === null ? [] : [{ place, row }]));
  return { isTime, isMeasured, marks: marks.sort((one, other) => one.place - other.place) };
}

/**
 * @param {string} kind
 * @param {string} label
 * @param {number} place
 * @param {number} all How many series there are. Their bars stand side by side.
 * @param {number} span How wide those bars are together.
 * @returns {uPlot.Series}
 */
function seriesOf(kind, label, place, all, span) {
  const colour = seriesColour(place);
  /** @type {uPlot.Series} */
  const series = { label, stroke: colour, value: (_, number) => (number === null ? "–" : NUMBERS.format(number)) };
  if (kind === "line") return { ...series, width: 2, spanGaps: true };
  if (kind === "points") return { ...series, paths: () => null, points: { show: true, size: 5, fill: colour } };
  /** @type {uPlot.Series.BarsPathBuilderFacet["values"]} */
  const lefts = (plot) => Array.from(plot.data[0], (x) => x + span * (place / all - 0.5));
  const disp = { x0: { unit: 1, values: lefts }, size: { unit: 1, values: () => [span / all] } };
  return { ...series, fill: colour, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ disp }) };
}

/** The least distance between two different places, which are in order. */
function gapOf(/** @type {ArrayLike<number>} */ places) {
  let least = Infinity;
  for (let at = 1; at < places.length; at++) least = Math.min(least, places[at] - places[at - 1] || Infinity);
  return least === Infinity ? 1 : least;
}

/**
 * @param {HTMLElement} element
 * @param {Map<string, unknown[]>} columns
 * @param {{kind: string, across: string, measures: string[]}} choices
 */
function plot(element, columns, { kind, across, measures }) {
  const labels = columns.get(across) ?? [];
  const { isTime, isMeasured, marks } = bottomOf(labels);
  const places = marks.map(({ place }) => place);
  const gap = gapOf(places);
  const heights = measures.map((path) => marks.map(({ row }) => finite(columns.get(path)?.[row])));
  const { bottom, side } = chartAxes(element);
  const name = (/** @type {number} */ place, /** @type {number} */ lengthMax) => brief(labels[place], lengthMax);
  /** @type {uPlot.Axis} */
  const named = {
    space: 5 + CHARACTER_PIXELS * Math.max(1, ...places.map((place) => name(place, TICK_CHARACTERS_MAX).length)),
    incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000],
    values: (_, ticks) => ticks.map((tick) => name(tick, TICK_CHARACTERS_MAX)),
  };
  const margin = kind === "bars" || !isMeasured || places[0] === places.at(-1) ? 0.6 * gap : 0;
  /** @type {uPlot.Options} */
  const options = {
    width: element.clientWidth,
    height: Math.max(160, element.clientHeight - 44),
    padding: [16, 24, 0, 0],
    scales: {
      x: { time: isTime, range: (_, least, most) => [least - margin, most + margin] },
      y:
        kind === "bars"
          ? { range: (_, least, most) => uPlot.rangeNum(Math.min(0, least), Math.max(0, most), 0.1, true) }
          : {},
    },
    axes: [{ ...bottom, ...(isMeasured ? { space: 80 } : named) }, side],
    series: [
      { label: across, ...(!isMeasured && { value: (_, place) => (place === null ? "–" : name(place, 60)) }) },
      ...measures.map((path, place) => seriesOf(kind, path, place, measures.length, 0.8 * gap)),
    ],
    cursor: { y: false },
  };
  return new uPlot(options, [places, ...heights], element);
}

/**
 * @param {import("../api.js").Document[]} documents
 * @param {AbortSignal} signal Ends the chart.
 */
export function asChart(documents, signal) {
  const { columns } = columnsOf(documents);
  const paths = [...columns.keys()];
  const numeric = paths.filter((path) => columns.get(path)?.some((value) => finite(value) !== null));
  if (numeric.length === 0)
    return [empty("No numbers to chart", "A chart needs a field of numbers, as a $group makes.")];

  // An ObjectId says nothing on an axis.
  const first = paths.find((path) => !Object(columns.get(path)?.[0]).$oid) ?? paths[0];
  const all = numeric.length > SERIES_MAX + 1 ? `The first ${SERIES_MAX}` : "Every number";
  const kind = choice(["bars", "line", "points"], documents.length <= BARS_MAX ? "bars" : "points", redraw);
  const across = choice(paths, first, redraw);
  const up = choice(
    numeric.length > 1 ? [...numeric, ["", all]] : numeric,
    numeric.find((path) => path !== first) ?? first,
    redraw,
  );
  const element = h("div", { className: "chart", role: "figure", ariaLabel: "Chart" });
  /** @type {uPlot | undefined} */
  let drawn;
  function redraw() {
    const others = numeric.filter((path) => path !== across.value).slice(0, SERIES_MAX);
    drawn?.destroy();
    drawn = plot(element, columns, {
      kind: kind.value,
      across: across.value,
      measures: up.value ? [up.value] : others,
    });
  }
  const sizes = new ResizeObserver(redraw);
  sizes.observe(element);
  onThemeChange(redraw, signal);
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    drawn?.destroy();
  });
  return [h("div", { className: "toolbar" }, field("Draw", kind), field("Across", across), field("Up", up)), element];
}
