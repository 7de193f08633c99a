// Plots one field of one sensor over a range of time. Each change of the range asks the server for bins that suit it.

import { button, choice, empty, field, fill, h, notice, stylesheet } from "../dom.js";
import { brief, count, counted, duration, isDocument, text } from "../format.js";
import { latest } from "../latest.js";
import { onThemeChange } from "../palette.js";
import { plot } from "./plot.js";
import { binning, downsample, extent, SENSORS_MAX, sampledPaths, sensors, seriesFields } from "./readings.js";

/** @typedef {import("./readings.js").Range} Range */

const BINS_MAX = 1200;
/** The years that an input of a date can show. */
const [FIRST_MS, LAST_MS] = ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"].map(Date.parse);

const written = (/** @type {number} */ milliseconds) => new Date(milliseconds).toISOString();

/** @param {unknown} sensor */
function nameOf(sensor) {
  const parts = isDocument(sensor) ? Object.entries(sensor).map(([name, value]) => `${name} ${text(value)}`) : [sensor];
  return brief(parts.map(text).join(", "), 60);
}

/**
 * Nothing unless both are times, in order.
 * @param {(string | null)[]} ends
 */
function rangeOf(ends) {
  const [from, to] = ends.map((end) => Date.parse(end ?? ""));
  return FIRST_MS <= from && from <= to && to <= LAST_MS ? { from, to } : undefined;
}

/**
 * The choice of a sensor, whose values are their JSON. An address may name one that is not listed.
 * @param {unknown[]} listed
 * @param {string | null} kept
 * @param {() => void} onchange
 */
function sensorChoice(listed, kept, onchange) {
  const values = listed.slice(0, SENSORS_MAX).map((sensor) => JSON.stringify(sensor));
  /** @type {[string, string][]} */
  const options = [...new Set([...values, ...(kept && kept !== "all" ? [kept] : [])])].map((value) => [
    value,
    nameOf(JSON.parse(value)),
  ]);
  return choice([...options, ["all", "All together"]], kept ?? values[0], onchange);
}

/**
 * @param {HTMLElement} element
 * @param {import("../pages.js").Context} context
 */
export async function mount(element, { collection, parameters, remember, signal }) {
  const styles = ["../vendor/uplot.css", "style.css"].map((path) => stylesheet(new URL(path, import.meta.url)));
  const [{ timeField, metaField }] = await Promise.all([seriesFields(collection, signal), ...styles]);
  const listed = metaField ? await sensors(collection, metaField, signal) : [];
  const sensor = sensorChoice(listed, parameters.get("sensor"), () => show(range));
  const [fields, status] = [h("span", { className: "fields" }), h("span", { className: "muted", role: "status" })];
  const chart = h("div", { className: "chart card", role: "figure", ariaLabel: "Plot" });
  const typed = () => show(rangeOf(ends.map(({ value }) => `${value}Z`)) ?? range);
  /** @type {HTMLInputElement[]} */
  const ends = [0, 1].map(() => h("input", { type: "datetime-local", step: "1", onchange: typed }));
  const nextRead = latest(signal);
  /** The range that was chosen. Without one the plot has all of the sensor's readings. */
  let range = rangeOf([parameters.get("from"), parameters.get("to")]);
  /** @type {Parameters<typeof plot>[1] | undefined} */
  let shown;
  /** @type {ReturnType<typeof plot> | undefined} */
  let drawn;

  function redraw() {
    drawn?.destroy();
    drawn = shown?.bins.length ? plot(chart, shown, show) : undefined;
  }

  /** Moves the ends of the range by these shares of its length. */
  function move(/** @type {number} */ start, /** @type {number} */ end) {
    const { from, to } = range ?? shown?.range ?? { from: NaN, to: NaN };
    const length = Math.max(to - from, 4);
    const [first, last] = [from + start * length, to + end * length].map(Math.round);
    if (first <= last) show({ from: Math.max(first, FIRST_MS), to: Math.min(last, LAST_MS) });
  }

  /** Offers some paths, and gives the chosen one. */
  function offer(/** @type {string} */ name, /** @type {string[]} */ paths) {
    const chosen = paths.find((path) => path === parameters.get(name)) ?? paths[0];
    const select = choice(paths, chosen, (path) => {
      remember({ [name]: path });
      show(range);
    });
    return { chosen, select };
  }

  /** @param {AbortSignal} current */
  async function read(current) {
    const filter = metaField && sensor.value !== "all" ? { [metaField]: { $eq: JSON.parse(sensor.value) } } : {};
    const { dates, numbers } = await sampledPaths(collection, filter, current);
    const time = offer("time", timeField ? [timeField] : dates);
    const value = offer(
      "value",
      numbers.filter((path) => path.split(".")[0] !== metaField),
    );
    const offered = [!timeField && field("Time", time.select), field("Value", value.select)];
    // Replacing a list would take the focus from it.
    if (!fields.contains(document.activeElement)) fill(fields, ...offered);
    const whole = time.chosen && value.chosen && (range ?? (await extent(collection, filter, time.chosen, current)));
    if (!whole) return undefined;
    const [bins, began] = [binning(whole, BINS_MAX), performance.now()];
    const wanted = { filter, time: time.chosen, value: value.chosen, range: whole, bins };
    const found = await downsample(collection, wanted, current);
    const readings = found.reduce((sum, bin) => sum + bin.count, 0);
    const took = duration(performance.now() - began);
    fill(status, `${counted(readings, "reading")} in bins of ${counted(bins.size, bins.unit)}, in ${took}`);
    return { bins: found, range: whole, label: value.chosen };
  }

  /** @param {Range} [chosen] */
  async function show(chosen) {
    const current = nextRead();
    range = chosen;
    const [from, to] = range ? [range.from, range.to].map(written) : ["", ""];
    remember({ sensor: metaField ? sensor.value : "", from, to });
    fill(status, "Reading…");
    try {
      shown = await read(current);
      if (!shown) {
        fill(status);
        fill(chart, empty("No readings to plot", "A plot needs documents with a date and a number."));
      } else {
        const { from, to } = shown.range;
        for (const [at, end] of [from, to].entries()) {
          if (ends[at] !== document.activeElement) ends[at].value = written(end).slice(0, 19);
        }
        fill(chart, shown.bins.length === 0 && empty("No readings in this range", "Zoom out, or show all."));
      }
    } catch (error) {
      if (current.aborted) return;
      shown = undefined;
      fill(status);
      fill(chart, notice(error));
    }
    redraw();
  }

  const buttons = h(
    "div",
    { className: "buttons" },
    button("Earlier", () => move(-0.5, -0.5)),
    button("Later", () => move(0.5, 0.5)),
    button("Zoom in", () => move(0.25, -0.25)),
    button("Zoom out", () => move(-0.5, 0.5)),
    button("Show all", () => show()),
  );
  const more = listed.length > SENSORS_MAX && ` The first ${count(SENSORS_MAX)} sensors are listed.`;
  const hint = h("span", { className: "muted" }, "Drag to zoom, and double-click to show all. Times are in UTC.", more);
  const choices = [metaField && field("Sensor", sensor), fields, field("From", ends[0]), field("To", ends[1])];
  fill(element, h("div", { className: "toolbar" }, ...choices), h("div", { className: "actions" }, buttons, status));
  element.append(chart, hint);
  chart.ondblclick = () => show();
  const sizes = new ResizeObserver(redraw);
  sizes.observe(chart);
  onThemeChange(redraw, signal);
  show(range);
  return () => {
    sizes.disconnect();
    drawn?.destroy();
  };
}
