// The list of collections that the user may see.

import { databasePath, indexes, json } from "./api.js";
import { choice, field } from "./dom.js";

const CANDIDATES_MAX = 50;

/**
 * Gives each as `database.collection`.
 * @param {AbortSignal} signal
 * @returns {Promise<string[]>}
 */
export async function listNamespaces(signal) {
  /** @param {{name: string}[]} entries */
  const names = (entries) => entries.map(({ name }) => name).sort();
  const databases = names((await json("/databases", { signal })).databases).filter((name) => name !== "config");
  const lists = databases.map(async (database) => {
    const { collections } = await json(`${databasePath(database)}/collections`, { signal });
    return names(collections).map((name) => `${database}.${name}`);
  });
  return (await Promise.all(lists)).flat();
}

/**
 * The first collection that has an index of one of these kinds, or else the first of all.
 * @param {string[]} namespaces
 * @param {string[]} kinds
 * @param {AbortSignal} signal
 */
export async function firstIndexed(namespaces, kinds, signal) {
  for (const namespace of kinds.length ? namespaces.slice(0, CANDIDATES_MAX) : []) {
    // A user may be able to list a collection, and not its indexes.
    const found = await indexes(collectionOf(namespace), signal).catch(() => []);
    signal.throwIfAborted();
    if (found.some(({ key }) => Object.values(key).some((kind) => kinds.includes(kind)))) return namespace;
  }
  return namespaces[0] ?? "";
}

/**
 * A database's name has no dot, and a collection's may.
 * @param {string} namespace
 * @returns {import("./api.js").Collection}
 */
export function collectionOf(namespace) {
  const [database, ...rest] = namespace.split(".");
  return { database, name: rest.join(".") };
}

/**
 * @param {string[]} namespaces
 * @param {string} chosen It is offered even if it is not listed, as a user may read what they cannot list.
 * @param {(namespace: string) => void} onchange
 */
export function picker(namespaces, chosen, onchange) {
  const select = choice(namespaces.includes(chosen) ? namespaces : [chosen, ...namespaces], chosen, onchange);
  return field("Collection", Object.assign(select, { id: "collection" }));
}
