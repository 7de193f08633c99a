// The console's pages. Each is loaded when it is first shown, with the libraries that it needs.

import { command } from "./api.js";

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
 * @property {string[]} [prefers] Until a collection is chosen, the page shows one with an index of these kinds.
 * @property {() => Promise<{mount(element: HTMLElement, context: Context): CleanUp | Promise<CleanUp>}>} load
 */

/** @type {Page[]} */
export const PAGES = [
  { name: "cluster", title: "Cluster", takesCollection: false, load: () => import("./cluster/page.js") },
  { name: "viewer", title: "Viewer", takesCollection: true, prefers: ["2d"], load: () => import("./viewer/page.js") },
  {
    name: "map",
    title: "Map",
    takesCollection: true,
    prefers: ["2d", "2dsphere"],
    load: () => import("./map/page.js"),
  },
  { name: "series", title: "Series", takesCollection: true, load: () => import("./series/page.js") },
  { name: "query", title: "Query", takesCollection: true, load: () => import("./query/page.js") },
];

/**
 * The page for an address that names none: the cluster, or the viewer for an account that may not see that.
 * @param {import("./api.js").Document} session
 */
export async function homePage(session) {
  const [cluster, viewer] = PAGES;
  if (!session.user) return cluster;
  // The page itself will say what is wrong with a router that does not answer.
  const status = await command("admin", { connectionStatus: 1, showPrivileges: true }).catch(() => undefined);
  const watches = (/** @type {{resource: import("./api.js").Document, actions: string[]}} */ { resource, actions }) =>
    (resource.cluster || resource.anyResource) && ["listShards", "anyAction"].some((one) => actions.includes(one));
  return !status || status.authInfo.authenticatedUserPrivileges.some(watches) ? cluster : viewer;
}

/**
 * @param {string} page
 * @param {URLSearchParams | Record<string, string>} parameters
 */
export function address(page, parameters) {
  const query = new URLSearchParams(parameters).toString();
  return `#/${page}${query && `?${query}`}`;
}
