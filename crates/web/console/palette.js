// Colours for things that are told apart, such as shards or the series of a chart. They show on light and on dark.

const SERIES = ["#14a394", "#f0973a", "#5b8def", "#e0609b", "#9b7be8", "#8ab33a", "#e2584d", "#3ab7dc", "#c9a227"];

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
 * Calls `redraw` whenever the system changes between light and dark.
 * @param {() => void} redraw
 * @param {AbortSignal} signal
 */
export function onThemeChange(redraw, signal) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal });
}
