// Colours for things that are told apart, such as shards or the series of a chart. They show on light and on dark.

const SERIES = ["#14a394", "#f0973a", "#5b8def", "#e0609b", "#9b7be8", "#8ab33a", "#e2584d", "#3ab7dc", "#c9a227"];
/** The width of a character on an axis. */
export const CHARACTER_PIXELS = 7;

/** @param {number} place */
export function seriesColour(place) {
  return SERIES[place % SERIES.length];
}

/**
 * A colour of the style sheet, for drawing on a canvas.
 * @param {string} name
 */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * The two axes of a chart in an element, in the theme's colours. That up the side is as wide as its numbers need.
 * @param {HTMLElement} element
 * @returns {Record<"bottom" | "side", import("uplot").Axis>}
 */
export function chartAxes(element) {
  const lines = { stroke: themeColour("line"), width: 1 };
  const axis = { stroke: themeColour("muted"), font: `12px ${getComputedStyle(element).fontFamily}`, ticks: lines };
  return {
    bottom: { ...axis, grid: { show: false } },
    side: {
      ...axis,
      grid: lines,
      size: (_, ticks) => 28 + CHARACTER_PIXELS * Math.max(3, ...(ticks ?? []).map((tick) => tick?.length ?? 0)),
    },
  };
}

/**
 * Calls `redraw` whenever the system changes between light and dark.
 * @param {() => void} redraw
 * @param {AbortSignal} signal
 */
export function onThemeChange(redraw, signal) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal });
}
