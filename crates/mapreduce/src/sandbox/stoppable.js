// Makes the built-ins that loop without polling stoppable: QuickJS counts a call of one as one step.
//
// Scripts can replace any global or method, so what runs later uses only what is captured here, and
// neither spreads nor iterates. The built-ins left alone poll, or allocate as they go.
(function (/** @type {() => boolean} */ mustStop) {
  "use strict";
  const { Object, Proxy, RangeError, RegExp, TypeError } = globalThis;
  const { apply, getOwnPropertyDescriptor, getPrototypeOf, ownKeys, set } = Reflect;
  const { hasOwn } = Object;
  const { isArray } = Array;
  const { isConcatSpreadable } = Symbol;
  const { trunc } = Math;
  /** @type {(owner: object, name: string, value: unknown) => void} */
  const replace = (owner, name, value) => Object.defineProperty(owner, name, { value, writable: true, configurable: true });

  // No array without holes is longer than this within the heap's limit.
  const UNPOLLED_LENGTH_MAX = 2 ** 24;
  const ELEMENTS_PER_POLL = 2 ** 20;
  const SEARCH_PRODUCT_MAX = 2 ** 32;
  const JSON_NAMES_MAX = 4096;

  // A proxy passes for an array, and can give another length each time.
  delete /** @type {any} */ (globalThis).Proxy;

  // These drain an iterator without polling, and an array's iterator can yield 2^32 holes.
  const iterator = Iterator.prototype;
  const kept = ["constructor", "every", "filter", "find", "flatMap", "forEach", "map", "reduce", "some", "take", "toArray"];
  for (const name of ownKeys(iterator)) if (typeof name === "string" && !kept.includes(name)) delete /** @type {any} */ (iterator)[name];
  for (const name of ["concat", "zip", "zipKeyed"]) delete /** @type {any} */ (Iterator)[name];
  for (const name of ["union", "intersection", "difference", "symmetricDifference", "isSubsetOf", "isSupersetOf", "isDisjointFrom"]) {
    delete /** @type {any} */ (Set.prototype)[name];
  }
  delete /** @type {any} */ (Math).sumPrecise;

  let unpolledElements = 0;
  /** @param {number} elements */
  function charge(elements) {
    if ((unpolledElements += elements) < ELEMENTS_PER_POLL) return;
    if (mustStop()) throw new RangeError("stopped");
    unpolledElements = 0;
  }

  // Each element that a built-in touches through these traps is a call, and calls are steps.
  /** @type {ProxyHandler<any> & { __proto__: null }} */
  const traps = {
    __proto__: null,
    has: (target, key) => key in target,
    get: (target, key) => target[key],
    set: (target, key, value) => set(target, key, value),
  };

  // The object itself if its length is moderate and no script computes it, or else a view that polls.
  // The built-in must read the length before it runs any of the script's code.
  /** @param {object} object */
  function stoppable(object) {
    let length;
    if (isArray(object)) {
      length = object.length;
    } else {
      const property = getOwnPropertyDescriptor(object, "length");
      if (property && hasOwn(property, "value")) length = property.value;
    }
    if (typeof length !== "number" || !(length >= 0 && length <= UNPOLLED_LENGTH_MAX)) return new Proxy(object, traps);
    charge(length);
    return object;
  }

  /** @type {(value: unknown) => any} */
  function toObject(value) {
    if (value === undefined || value === null) throw new TypeError(`cannot convert ${value} to an object`);
    return typeof value === "object" ? value : Object(value);
  }

  for (const name of [
    "copyWithin", "fill", "includes", "indexOf", "join", "lastIndexOf", "reverse", "shift", "slice", "sort", "splice",
    "toLocaleString", "unshift",
  ]) {
    const original = Reflect.get(Array.prototype, name);
    replace(Array.prototype, name, /** @this {unknown} */ function () {
      const object = toObject(this);
      const view = stoppable(object);
      const result = apply(original, view, arguments);
      return result === view ? object : result;
    });
  }

  // The native `concat`, `flat` and `flatMap` read lengths after getters have had a chance to change
  // them, so no check beforehand would hold.
  replace(Array.prototype, "concat", /** @this {unknown} */ function concat() {
    const result = [];
    let end = 0;
    for (let position = -1; position < arguments.length; position++) {
      const item = position < 0 ? toObject(this) : arguments[position];
      const spreads = typeof item === "object" && item !== null ? item[isConcatSpreadable] : false;
      if (spreads === undefined ? !isArray(item) : !spreads) {
        result[end++] = item;
        continue;
      }
      for (let index = 0, length = trunc(item.length); index < length; index++, end++) {
        const element = item[index];
        if (element !== undefined || index in item) result[end] = element;
      }
    }
    result.length = end;
    return result;
  });

  /** @type {(result: unknown[], source: unknown[], depth: number, map?: Function, receiver?: unknown) => unknown[]} */
  function flatten(result, source, depth, map, receiver) {
    for (let index = 0, length = trunc(source.length); index < length; index++) {
      let element = source[index];
      if (element === undefined && !(index in source)) continue;
      if (map) element = apply(map, receiver, [element, index, source]);
      if (depth >= 1 && isArray(element)) flatten(result, element, depth - 1);
      else result[result.length] = element;
    }
    return result;
  }
  replace(Array.prototype, "flat", /** @this {unknown} */ function flat(depth = 1) {
    return flatten([], toObject(this), +depth);
  });
  replace(Array.prototype, "flatMap", /** @type {(this: unknown, map: unknown, receiver: unknown) => unknown[]} */ function flatMap(map, receiver) {
    if (typeof map !== "function") throw new TypeError("flatMap takes a function");
    return flatten([], toObject(this), 1, map, receiver);
  });

  const { raw } = String;
  replace(String, "raw", function (/** @type {{ raw: unknown }} */ template) {
    arguments[0] = { raw: new Proxy(toObject(template.raw), traps) };
    return apply(raw, undefined, arguments);
  });

  const { stringify } = JSON;
  replace(JSON, "stringify", /** @type {(value: unknown, replacer: any, space: any) => string} */ (value, replacer, space) => {
    if (isArray(replacer) && replacer.length > JSON_NAMES_MAX) {
      throw new RangeError("the list of names is too long for JSON.stringify");
    }
    return stringify(value, replacer, space);
  });

  const typedArray = /** @type {Record<string, Function>} */ (getPrototypeOf(Int8Array.prototype));
  const typedLength = /** @type {() => any} */ (getOwnPropertyDescriptor(typedArray, "length")?.get);
  for (const name of ["copyWithin", "fill", "includes", "indexOf", "lastIndexOf", "reverse", "set", "sort"]) {
    const original = typedArray[name];
    replace(typedArray, name, /** @this {unknown} */ function () {
      charge(apply(typedLength, this, []));
      return apply(original, this, arguments);
    });
  }

  // Both operands become strings here, so that the lengths checked are the lengths searched.
  /** @type {(name: string, delegate?: symbol) => void} */
  function guardSearch(name, delegate) {
    const original = Reflect.get(String.prototype, name);
    replace(String.prototype, name, /** @type {(this: unknown, sought: any, other: unknown) => unknown} */ function (sought, other) {
      const text = typeof this === "string" ? this : `${toObject(this)}`;
      charge(text.length);
      if (typeof sought !== "string" && sought !== undefined && sought !== null) {
        if (sought instanceof RegExp && (name === "includes" || (name === "replaceAll" && !sought.global))) {
          throw new TypeError(`${name} cannot take this regular expression`);
        }
        const method = delegate && sought[delegate];
        if (method !== undefined && method !== null) return apply(method, sought, [text, other]);
        sought = `${sought}`;
      }
      // A search can compare all of the one string at each place in the other.
      if (text.length * sought?.length > SEARCH_PRODUCT_MAX) throw new RangeError(`the strings are too long for ${name}`);
      return apply(original, text, [sought, other]);
    });
  }
  for (const name of ["includes", "indexOf", "lastIndexOf"]) guardSearch(name);
  for (const name of ["replace", "replaceAll"]) guardSearch(name, Symbol.replace);
  guardSearch("split", Symbol.split);
})
