// The globals that MongoDB's scripts expect. `construct` makes the buffer that stands for a BSON
// value, and `parts` takes one apart. The result is what the conversions in Rust call.
(function (
  /** @type {(type: number, ...texts: string[]) => ArrayBuffer} */ construct,
  /** @type {(wrapper: object) => any[]} */ parts,
) {
  "use strict";
  // A script may use these names for its own variables.
  const { Date, RegExp } = globalThis;
  /** @type {Record<string, any>} */
  const globals = globalThis;
  /** @type {Record<string, number>} */
  const types = {
    BinData: 5, ObjectId: 7, Date: 9, RegExp: 11, Code: 13, NumberInt: 16, Timestamp: 17,
    NumberLong: 18, NumberDecimal: 19, MaxKey: 127, MinKey: 255,
  };
  const prototypes = Object.create(null);
  // The wrappers of objects that are not wrappers themselves.
  const originals = new WeakMap();

  /** @type {(buffer: ArrayBuffer, type: number) => object} */
  const dress = (buffer, type) => Object.setPrototypeOf(buffer, prototypes[type] ?? Object.prototype);
  /** @type {(name: string, ...texts: string[]) => object} */
  const wrap = (name, ...texts) => dress(construct(types[name], ...texts), types[name]);

  /**
   * @param {string} name
   * @param {(...given: any[]) => string[]} make Gives the parts, from whatever a script has passed.
   * @param {Record<string, (this: any, other?: any) => unknown>} methods
   * @param {string[]} partNames
   */
  function define(name, make, methods, partNames = []) {
    const constructor = function (/** @type {unknown[]} */ ...given) { return wrap(name, ...make(...given)); };
    const prototype = (prototypes[types[name]] = constructor.prototype);
    for (const method in methods) {
      Object.defineProperty(prototype, method, { value: methods[method], writable: true });
    }
    partNames.forEach((part, index) =>
      Object.defineProperty(prototype, part, { get() { return parts(this)[index]; } }));
    globals[name] = constructor;
  }

  /** @param {string | number} value */
  function wholeNumber(value) {
    return typeof value === "string" ? value : String(BigInt(Math.trunc(value)));
  }

  /** @param {string} binary */
  function hexOf(binary) {
    return Array.from(binary, (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join("");
  }

  define("ObjectId", (hex) => {
    if (hex === undefined) throw new Error("ObjectId needs its 24 hex digits in map-reduce");
    return [String(hex.valueOf())];
  }, {
    valueOf() { return this.str; },
    toString() { return `ObjectId("${this.str}")`; },
    equals(other) { return other instanceof ObjectId && this.str === other.str; },
    getTimestamp() { return new Date(parseInt(this.str.slice(0, 8), 16) * 1000); },
  }, ["str"]);

  for (const name of ["NumberInt", "NumberLong"]) {
    /** @this {object} */
    function toNumber() { return Number(parts(this)[0]); }
    define(name, (value = 0) => [value instanceof NumberLong ? parts(value)[0] : wholeNumber(value)], {
      valueOf: toNumber,
      toNumber,
      toString() {
        const digits = parts(this)[0];
        return Math.abs(digits) < 2 ** 31 ? `${name}(${digits})` : `${name}("${digits}")`;
      },
    });
  }

  define("NumberDecimal", (value = 0) => [String(value)], {
    toString() { return `NumberDecimal("${parts(this)[0]}")`; },
  });

  define("BinData", (subtype, base64) => [String(subtype), hexOf(atob(base64))], {
    subtype() { return this.type; },
    hex() { return parts(this)[1]; },
    length() { return this.hex().length / 2; },
    base64() { return btoa(this.hex().replace(/../g, (/** @type {string} */ byte) => String.fromCharCode(parseInt(byte, 16)))); },
    toString() { return `BinData(${this.type},"${this.base64()}")`; },
  }, ["type"]);
  globalThis.HexData = function (subtype, hex) { return wrap("BinData", String(subtype), hex); };
  globalThis.UUID = function (hex) { return HexData(4, hex.replaceAll("-", "")); };

  define("Timestamp", (seconds = 0, increment = 0) => [String(seconds), String(increment)], {
    getTime() { return this.t; },
    getInc() { return this.i; },
    toString() { return `Timestamp(${this.t}, ${this.i})`; },
  }, ["t", "i"]);

  define("Code", (code = "") => [String(code)], {}, ["code"]);

  for (const name of ["MinKey", "MaxKey"]) {
    define(name, () => [], { toString() { return `[object ${name}]`; } });
    // Scripts write both `MinKey` and `MinKey()`.
    originals.set(globals[name], wrap(name));
  }

  globalThis.ISODate = function (text) {
    // Without a zone, JavaScript would take the time as local.
    const date = text === undefined ? new Date() : new Date(/:[\d.]+$/.test(text) && !/[+-]\d\d:\d\d$/.test(text) ? text + "Z" : text);
    if (isNaN(+date)) throw new Error(`invalid ISO date: ${text}`);
    return date;
  };
  globalThis.isNumber = (value) => typeof value === "number";
  globalThis.isString = (value) => typeof value === "string";
  globalThis.isObject = (value) => typeof value === "object";
  // Scripts have no output, but debugging lines left in them should do no harm.
  globalThis.print = globalThis.printjson = () => {};

  Array.sum = function (values) {
    if (!Array.isArray(values)) throw new TypeError("Array.sum, avg and stdDev take an array");
    /** @type {any} A script may sum strings, or numbers in wrappers. */
    let total = values.length > 0 ? values[0] : null;
    for (let index = 1, length = values.length; index < length; index++) total += values[index];
    return total;
  };
  Array.avg = function (values) {
    const total = Array.sum(values);
    return values.length > 0 ? /** @type {number} */ (total) / values.length : null;
  };
  Array.stdDev = function (values) {
    const mean = /** @type {number} */ (Array.avg(values));
    return Math.sqrt(values.reduce((squares, value) => squares + (value - mean) ** 2, 0) / values.length);
  };
  Array.contains = (values, wanted) => values.some((value) => value == wanted);
  Array.unique = (values) => values.filter((value, index) => !Array.contains(values.slice(0, index), value));

  return {
    dress,
    /** @param {number} milliseconds */
    date: (milliseconds) => new Date(milliseconds),
    // BSON allows patterns and flags that JavaScript does not, and those stay opaque.
    /** @type {(pattern: string, flags: string, wrapper: object) => object} */
    regExp(pattern, flags, wrapper) {
      try {
        const compiled = new RegExp(pattern, flags);
        originals.set(compiled, wrapper);
        return compiled;
      } catch {
        return wrapper;
      }
    },
    /** @param {object} object */
    wrapperOf(object) {
      if (object instanceof Date) return wrap("Date", String(object.getTime() || 0));
      if (originals.has(object)) return originals.get(object);
      if (object instanceof RegExp) return wrap("RegExp", object.source, object.flags);
      return typeof object === "function" ? wrap("Code", String(object)) : object;
    },
  };
})
