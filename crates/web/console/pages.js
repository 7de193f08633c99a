// The console's pages. Each is loaded when it is first shown, with the libraries that it needs.

/**
 * @typedef {object} Context
 * @property {import("./api.js").Collection} collection The chosen collection, on a page that takes one.
 * @property {URLSearchParams} parameters What the address holds.
 * @property {(values: Record<string, string>) => void} remember Puts values in the address. An empty one is removed.
 * @property {AbortSignal} signal Aborts when the page is left.
 */
/** @typedef {(() => void) | void} CleanUp */
/**
 * @typedef {object} Page
 * @property {string} name
 * @property {string} title
 * @property {boolean} takesCollection
 * @property {() => Promise<{mount(element: HTMLElement, context: Context): CleanUp | Promise<CleanUp>}>} load
 */

/** @type {Page[]} */
export const PAGES = [
  { name: "cluster", title: "Cluster", takesCollection: false, load: () => import("./cluster/page.js") },
  { name: "viewer", title: "Viewer", takesCollection: true, load: () => import("./viewer/page.js") },
  { name: "map", title: "Map", takesCollection: true, load: () => import("./map/page.js") },
  { name: "query", title: "Query", takesCollection: true, load: () => import("./query/page.js") },
];

/**
 * @param {string} page
 * @param {URLSearchParams | Record<string, string>} parameters
 */
export function address(page, parameters) {
  const query = new URLSearchParams(parameters).toString();
  return `#/${page}${query && `?${query}`}`;
}
