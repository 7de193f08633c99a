// Turns what was typed into the body of a request. The text goes to the router as it is, since parsing it here would
// round long integers and reorder fields whose names are numbers.

/** A string, which stays as it is, or a field's name without quotes. */
const STRING_OR_NAME = /"(?:[^"\\]|\\.)*"|(?<![\p{L}\p{N}_$.])([\p{L}\p{N}_$.]+)(?=\s*:)/gu;

/**
 * Gives the text as JSON, and what it holds. No text stands for an empty document or array.
 * @param {string} name
 * @param {string} typed
 * @param {"{}" | "[]"} nothing
 */
function read(name, typed, nothing) {
  const json = (typed.trimEnd() || nothing).replace(STRING_OR_NAME, (all, bare) => (bare ? `"${bare}"` : all));
  let value;
  try {
    value = JSON.parse(json);
  } catch (error) {
    // The added quotes have shifted the columns, but not the lines.
    const cause = /** @type {Error} */ (error).message.replace(/( in JSON)? at position \d+| column \d+/g, "");
    throw new Error(`The ${name} is not JSON: ${cause}`);
  }
  if (json.trimStart()[0] !== nothing[0]) {
    throw new Error(`The ${name} must be ${nothing === "[]" ? "an array of stages" : "a document"}.`);
  }
  return { json, value };
}

/**
 * The request for at most `limit` results. One that `writes` has no results, and is not to be sent twice.
 * @param {Record<string, string>} typed `mode`, and `pipeline` or else `filter`, `projection` and `sort`.
 * @param {number} limit
 */
export function requestOf(typed, limit) {
  if (typed.mode !== "pipeline") {
    const options = ["filter", "projection", "sort"].map((name) => `"${name}":${read(name, typed[name], "{}").json}`);
    return { route: "find", body: `{${options.join(",")},"limit":${limit}}`, writes: false };
  }
  const { json, value: stages } = read("pipeline", typed.pipeline, "[]");
  const writes = ["$out", "$merge"].some((name) => stages.at(-1)?.[name] !== undefined);
  const pipeline = writes ? json : `${json.slice(0, -1)}${stages.length > 0 ? "," : ""}{"$limit":${limit}}]`;
  return { route: "aggregate", body: `{"pipeline":${pipeline}}`, writes };
}
