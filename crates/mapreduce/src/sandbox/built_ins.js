// Changes to the standard built-ins: dates come from the host's clock, and slow calls can be stopped.
(function (now, mustStop) {
  "use strict";
  const { apply, construct } = Reflect;
  const { Date: SystemDate, RangeError } = globalThis;
  const replace = (owner, name, value) => Object.defineProperty(owner, name, { value, writable: true, configurable: true });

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
  delete globalThis.performance;

  // The interpreter counts each of these as one step, however long it takes.
  function guard(owner, names) {
    for (const name of names) {
      const original = owner[name];
      replace(owner, name, function (sought) {
        const length = this?.length;
        if (length > 4096) {
          if (mustStop()) throw new RangeError("stopped");
          // A search can compare all of the one string at each place in the other, and nothing can stop it.
          if (typeof this === "string" && typeof sought === "string" && length * sought.length > 2 ** 32) {
            throw new RangeError(`the strings are too long for ${name}`);
          }
        }
        return apply(original, this, arguments);
      });
    }
  }
  guard(String.prototype, ["indexOf", "lastIndexOf", "includes", "split", "replace", "replaceAll"]);
  guard(Array.prototype, ["indexOf", "lastIndexOf", "includes", "fill", "reverse", "copyWithin", "sort"]);
  guard(Object.getPrototypeOf(Int8Array.prototype), ["indexOf", "lastIndexOf", "includes", "fill", "reverse", "copyWithin", "sort"]);
})
