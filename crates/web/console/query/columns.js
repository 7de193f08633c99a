// Results as columns, for the table and the chart.

import { isDocument } from "../format.js";

export const COLUMNS_MAX = 100;

/**
 * A column for each dotted path, in the order in which they first appear, with a hole where a document lacks it.
 * `isPartial` says that there were more paths than columns.
 * @param {import("../api.js").Document[]} documents
 */
export function columnsOf(documents) {
  /** @type {Map<string, unknown[]>} */
  const columns = new Map();
  let isPartial = false;
  /** @type {(document: import("../api.js").Document, prefix: string, row: number) => void} */
  const add = (document, prefix, row) => {
    for (const [name, value] of Object.entries(document)) {
      const path = prefix + name;
      if (isDocument(value) && Object.keys(value).length > 0) {
        add(value, `${path}.`, row);
        continue;
      }
      if (!columns.has(path) && columns.size < COLUMNS_MAX)
        columns.set(
          path,
          Array.from(documents, () => undefined),
        );
      const column = columns.get(path);
      if (column) column[row] = value;
      else isPartial = true;
    }
  };
  for (const [row, document] of documents.entries()) add(document, "", row);
  return { columns, isPartial };
}
