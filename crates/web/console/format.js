// Values as people read them. Documents arrive as relaxed Extended JSON.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const NUMBER_WRAPPERS = ["$numberInt", "$numberLong", "$numberDouble", "$numberDecimal"];

/** @param {number} number */
export function count(number) {
  return WHOLE.format(number);
}

/**
 * A count with its noun, such as "1 chunk" or "2,048 chunks".
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${ROUNDED.format(size / 1024 ** power)} ${units[power]}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return `${count(milliseconds)} ms`;
  if (milliseconds < 60_000) return `${ROUNDED.format(milliseconds / 1000)} s`;
  if (milliseconds < 3_600_000) return `${count(milliseconds / 60_000)} min`;
  return `${ROUNDED.format(milliseconds / 3_600_000)} h`;
}

/**
 * Whether a value is a document, and not one of the objects that Extended JSON wraps other types in.
 * @param {any} value
 * @returns {value is import("./api.js").Document}
 */
export function isDocument(value) {
  return (
    typeof value === "object" && value !== null && !Array.isArray(value) && !Object.keys(value)[0]?.startsWith("$")
  );
}

/**
 * The nearest double to a number of any type. Anything else has none.
 * @param {any} value
 * @returns {number | undefined}
 */
export function numberOf(value) {
  if (typeof value === "number") return value;
  const wrapper = NUMBER_WRAPPERS.find((name) => typeof value?.[name] === "string");
  return wrapper === undefined ? undefined : Number(value[wrapper]);
}

/**
 * @param {any} value
 * @returns {Date | undefined}
 */
export function dateOf(value) {
  if (value?.$date === undefined) return undefined;
  const date = new Date(numberOf(value.$date) ?? value.$date);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

/**
 * A value on one line, with every digit.
 * @param {any} value
 * @returns {string}
 */
export function text(value) {
  if (value === undefined) return "";
  if (typeof value === "string") return value;
  const wrapped = ["$oid", ...NUMBER_WRAPPERS].map((name) => value?.[name]).find((inner) => typeof inner === "string");
  return wrapped ?? dateOf(value)?.toISOString() ?? JSON.stringify(value);
}

/**
 * As `text`, but cut short.
 * @param {any} value
 * @param {number} lengthMax
 */
export function brief(value, lengthMax) {
  const whole = text(value);
  return whole.length > lengthMax ? `${whole.slice(0, lengthMax)}…` : whole;
}
