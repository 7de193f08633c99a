// The header, and the page that the address names under it. An address is `#/page?collection=database.name&...`, so
// every view can be bookmarked and shared.

import { button, empty, fill, h, notice } from "./dom.js";
import { latest } from "./latest.js";
import { address, homePage, PAGES } from "./pages.js";
import { collectionOf, firstIndexed, listNamespaces, picker } from "./picker.js";

/**
 * Follows the address until `ended` aborts.
 * @param {HTMLElement} root
 * @param {import("./api.js").Document} session
 * @param {() => void} logOut
 * @param {AbortSignal} ended
 */
export function showShell(root, session, logOut, ended) {
  const [links, chooser] = [h("nav", { ariaLabel: "Pages" }), h("div")];
  const header = h(
    "header",
    {},
    h("span", { className: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Stipple"),
    links,
    chooser,
    h(
      "div",
      { className: "account" },
      h("span", { className: "muted" }, session.user ? session.user.name : session.version),
      session.user && button("Log out", logOut),
    ),
  );
  let element = h("main");
  fill(root, header, element);
  const leavePage = latest(ended);
  /** The collection stays chosen from page to page. */
  let namespace = "";

  /** @param {import("./pages.js").Page} current */
  function showLinks(current) {
    const link = (/** @type {import("./pages.js").Page} */ page) => {
      const parameters = new URLSearchParams(page.takesCollection && namespace ? { collection: namespace } : {});
      return h(
        "a",
        { href: address(page.name, parameters), ariaCurrent: page === current ? "page" : null },
        page.title,
      );
    };
    const focused = [...links.children].indexOf(/** @type {Element} */ (document.activeElement));
    const anchors = PAGES.map(link);
    fill(links, ...anchors);
    anchors[focused]?.focus();
  }

  /**
   * Settles which collection the page shows, and offers the others.
   * @param {import("./pages.js").Page} page
   * @param {AbortSignal} signal
   */
  async function offerCollections(page, signal) {
    const namespaces = await listNamespaces(signal).catch((error) => {
      if (namespace && !signal.aborted) return [];
      throw error;
    });
    namespace ||= await firstIndexed(namespaces, page.prefers ?? [], signal);
    const choose = (/** @type {string} */ collection) => {
      location.hash = address(page.name, { collection });
    };
    const hadFocus = chooser.contains(document.activeElement);
    fill(chooser, namespace && picker(namespaces, namespace, choose));
    if (hadFocus) chooser.querySelector("select")?.focus();
    showLinks(page);
  }

  async function show() {
    const signal = leavePage();
    let { hash } = location;
    const [, name, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
    const page = PAGES.find((page) => page.name === name) ?? (await homePage(session));
    if (signal.aborted) return;
    const parameters = new URLSearchParams(query);
    /** @type {import("./pages.js").Context["remember"]} */
    const remember = (values) => {
      // A link changes the address a moment before its event ends this page.
      if (signal.aborted || location.hash !== hash) return;
      for (const [key, value] of Object.entries(values)) {
        if (value) parameters.set(key, value);
        else parameters.delete(key);
      }
      history.replaceState(null, "", address(page.name, parameters));
      hash = location.hash;
    };

    // A page that is left while it loads goes on writing to an element that is no longer shown.
    const own = h("main", { className: page.name });
    element.replaceWith(own);
    element = own;
    namespace = parameters.get("collection") ?? namespace;
    document.title = `${page.title} · Stipple`;
    chooser.hidden = !page.takesCollection;
    showLinks(page);
    try {
      const [module] = await Promise.all([page.load(), page.takesCollection && offerCollections(page, signal)]);
      if (signal.aborted) return;
      if (page.takesCollection) {
        if (!namespace) {
          const load = h("code", {}, "stipple load FILE --into survey.points");
          return fill(own, empty("No collections to show", "Load one with ", load, "."));
        }
        remember({ collection: namespace });
      }
      const cleanUp = await module.mount(own, { collection: collectionOf(namespace), parameters, remember, signal });
      if (cleanUp && signal.aborted) cleanUp();
      else if (cleanUp) signal.addEventListener("abort", cleanUp);
    } catch (error) {
      if (!signal.aborted) fill(own, notice(error));
    }
  }

  addEventListener("hashchange", show, { signal: ended });
  show();
}
