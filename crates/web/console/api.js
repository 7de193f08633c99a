// The router's HTTP API. The login is a token that this tab keeps and adds to each request itself, so a request that
// another site makes the browser send carries none.

/** @typedef {Record<string, any>} Document */
/** @typedef {{database: string, name: string}} Collection */
/**
 * A body makes the request a POST. A string is sent as it is, and anything else as JSON.
 * @typedef {{body?: unknown, signal?: AbortSignal}} Options
 */

const TOKEN_KEY = "stipple.token";

/** Fires `expired` when the router no longer takes this tab's login. */
export const logins = new EventTarget();

export class ApiError extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if there was no answer.
   * @param {{message: string, codeName?: string}} error
   */
  constructor(status, { message, codeName }) {
    super(message);
    this.status = status;
    this.codeName = codeName;
  }
}

/**
 * Gives the response if it is a success, and otherwise throws an `ApiError`.
 * @param {string} path What follows `/api/v1`.
 * @param {Options} options
 */
export async function send(path, { body, signal } = {}) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  /** @type {RequestInit} */
  const request = { headers, signal };
  if (body !== undefined) {
    headers.set("Content-Type", "application/json");
    Object.assign(request, { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) });
  }
  const response = await fetch(`api/v1${path}`, request).catch(() => {
    signal?.throwIfAborted();
    throw new ApiError(0, { message: "The router does not answer." });
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  if (response.status === 401 && path !== "/login" && token === sessionStorage.getItem(TOKEN_KEY)) {
    sessionStorage.removeItem(TOKEN_KEY);
    logins.dispatchEvent(new Event("expired"));
  }
  throw new ApiError(response.status, answer.error ?? { message: `The router answered ${response.status}.` });
}

/**
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<Document>}
 */
export async function json(path, options = {}) {
  return whole((await send(path, options)).json(), options.signal);
}

/**
 * Waits for the body of a response. If a long read fails after its answer has begun, the router breaks the connection.
 * @template Body
 * @param {Promise<Body>} body
 * @param {AbortSignal} [signal]
 */
export function whole(body, signal) {
  return body.catch(() => {
    signal?.throwIfAborted();
    throw new ApiError(0, { message: "The answer broke off: the read failed part of the way, or the router is gone." });
  });
}

/** @param {string} database */
export function databasePath(database) {
  return `/databases/${encodeURIComponent(database)}`;
}

/** @param {Collection} collection */
export function collectionPath({ database, name }) {
  return `${databasePath(database)}/collections/${encodeURIComponent(name)}`;
}

/**
 * @param {string} database
 * @param {Document} body
 * @param {AbortSignal} [signal]
 */
export function command(database, body, signal) {
  return json(`${databasePath(database)}/command`, { body, signal });
}

/**
 * Every result of a pipeline.
 * @param {Collection} collection
 * @param {Document[]} pipeline
 * @param {AbortSignal} [signal]
 * @returns {Promise<Document[]>}
 */
export async function aggregate(collection, pipeline, signal) {
  return (await json(`${collectionPath(collection)}/aggregate`, { body: { pipeline }, signal })).documents;
}

/**
 * The collection's indexes, as `listIndexes` describes them. A view has none.
 * @param {Collection} collection
 * @param {AbortSignal} [signal]
 * @returns {Promise<Document[]>}
 */
export async function indexes({ database, name }, signal) {
  try {
    return (await command(database, { listIndexes: name }, signal)).cursor.firstBatch;
  } catch (error) {
    if (error instanceof ApiError && error.codeName === "CommandNotSupportedOnView") return [];
    throw error;
  }
}

/** @param {{user: string, password: string, database: string}} credentials */
export async function logIn(credentials) {
  sessionStorage.setItem(TOKEN_KEY, (await json("/login", { body: credentials })).token);
}

/** The tab forgets its token even if the router cannot be told. */
export async function logOut() {
  await send("/logout", { body: {} }).catch(() => {});
  sessionStorage.removeItem(TOKEN_KEY);
}
