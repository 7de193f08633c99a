// Saves the results of a read as a file. The router writes the file; the browser holds it whole until it is saved.

import { collectionPath, send, whole } from "./api.js";
import { button, fill, h, notice } from "./dom.js";

const LABELS = { geojson: "GeoJSON", csv: "CSV", jsonl: "JSON lines" };

/**
 * A button for each format.
 * @param {import("./api.js").Collection} collection
 * @param {{route: string, body: unknown, geometry?: string}} read `route` is "find" or "aggregate". `geometry` names a
 *   field in degrees.
 * @param {(keyof typeof LABELS)[]} formats
 * @param {AbortSignal} signal
 */
export function downloads(collection, { route, body, geometry }, formats, signal) {
  const [label, trouble] = [h("span", { className: "muted" }, "Download"), h("span")];
  const buttons = formats.map((format) => {
    const own = button(LABELS[format], async () => {
      own.disabled = true;
      fill(trouble);
      try {
        const query = new URLSearchParams({ format, ...(geometry && format !== "jsonl" && { geometry }) });
        const response = await send(`${collectionPath(collection)}/${route}?${query}`, { body, signal });
        save(await whole(response.blob(), signal), `${collection.name}.${format}`);
      } catch (error) {
        fill(trouble, notice(error));
      }
      own.disabled = false;
    });
    return own;
  });
  return h("div", { className: "buttons", role: "group", ariaLabel: "Download" }, label, ...buttons, trouble);
}

/**
 * @param {Blob} content
 * @param {string} name
 */
function save(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  // The browser opens the address some time after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
