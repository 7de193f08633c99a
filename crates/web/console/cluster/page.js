// What the cluster is doing, asked again every second while the tab is in view.

import { ApiError, command } from "../api.js";
import { fill, h, notice, stylesheet } from "../dom.js";
import { section } from "./parts.js";
import { slowQueryList } from "./slow_queries.js";
import { overview } from "./status.js";

const POLL_MILLISECONDS = 1000;
/** A router that takes longer is reported, so that old figures are not taken for new. */
const PATIENCE_MILLISECONDS = 5000;

/**
 * Keeps an element drawn from the replies to a command. After a failure the last good reply stays, dimmed.
 * @param {string} title
 * @param {string} name
 * @param {(reply: any) => import("../dom.js").Child[]} draw
 * @param {AbortSignal} signal
 */
function live(title, name, draw, signal) {
  const [trouble, content] = [h("div", { className: "trouble" }), h("div", { className: "sections" })];
  let drawn = "";

  async function refresh() {
    const reply = await command("admin", { [name]: 1, maxTimeMS: PATIENCE_MILLISECONDS }, patient(signal));
    const [latest, selection, focused] = [JSON.stringify(reply), getSelection(), document.activeElement];
    const isBeingCopied = selection?.type === "Range" && content.contains(selection.anchorNode);
    if (latest === drawn || isBeingCopied) return;
    drawn = latest;
    const scrolled = [...content.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
    fill(content, ...draw(reply));
    for (const [place, box] of content.querySelectorAll(".scroll").entries()) {
      box.scrollTo(scrolled[place]?.[0] ?? 0, scrolled[place]?.[1] ?? 0);
    }
    if (focused instanceof HTMLElement && content.contains(focused)) focused.focus({ preventScroll: true });
  }

  async function poll() {
    if (signal.aborted) return;
    try {
      if (!document.hidden) {
        await refresh();
        fill(trouble);
      }
    } catch (error) {
      // Asking again would only be refused again.
      if (error instanceof ApiError && error.status === 403) {
        fill(trouble);
        return fill(
          content,
          section(title, "", `The role clusterMonitor lets an account see this (${error.message}).`),
        );
      }
      const shown = notice(`${title}: ${error instanceof ApiError ? error.message : "The router does not answer."}`);
      if (shown.textContent !== trouble.textContent) fill(trouble, shown);
    }
    setTimeout(poll, POLL_MILLISECONDS);
  }

  poll();
  return h("div", { className: "live" }, trouble, content);
}

/**
 * Also aborts once the router's own time limit should have answered.
 * @param {AbortSignal} signal
 */
function patient(signal) {
  return AbortSignal.any([signal, AbortSignal.timeout(2 * PATIENCE_MILLISECONDS)]);
}

/**
 * @param {HTMLElement} element
 * @param {import("../pages.js").Context} context
 */
export async function mount(element, { signal }) {
  await stylesheet(new URL("style.css", import.meta.url));
  fill(
    element,
    live("Cluster", "clusterStatus", overview, signal),
    live("Slow queries", "slowQueries", slowQueryList(), signal),
  );
}
