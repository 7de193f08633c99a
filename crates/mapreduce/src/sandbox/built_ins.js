// Changes to the standard built-ins: dates come from the host's clock.
(function (/** @type {() => number} */ now) {
  "use strict";
  const { construct } = Reflect;
  const { Date: SystemDate } = globalThis;
  /** @type {(owner: object, name: string, value: unknown) => void} */
  const replace = (owner, name, value) => Object.defineProperty(owner, name, { value, writable: true, configurable: true });

  /** @param {unknown[]} given */
  function Date(...given) {
    if (!new.target) return new SystemDate(now()).toString();
    return construct(SystemDate, given.length > 0 ? given : [now()], new.target);
  }
  Date.prototype = SystemDate.prototype;
  replace(Date.prototype, "constructor", Date);
  replace(Date, "now", now);
  replace(Date, "parse", SystemDate.parse);
  replace(Date, "UTC", SystemDate.UTC);
  replace(globalThis, "Date", Date);
  delete /** @type {any} */ (globalThis).performance;
})
