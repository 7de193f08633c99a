// For requests of which only the newest matters.

/**
 * Gives a function that aborts the signal which it gave before, and gives a new one. All abort with `outer`.
 * @param {AbortSignal} outer
 */
export function latest(outer) {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return AbortSignal.any([outer, controller.signal]);
  };
}
