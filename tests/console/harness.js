// A cluster and a headless Chromium for one test file. Every test fails if one of its pages throws, breaks the content
// security policy, or asks any server but the test's own for anything.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, afterEach } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { scratch, startStipple, stopServersAfterTests } from "../clients/programs.js";

const { STIPPLE_BIN, CHROMIUM, CONSOLE_FROM_DISK, SCREENSHOTS, PATH } = process.env;
const SOURCES = new URL("../../crates/web/console", import.meta.url).pathname;
const WAIT_MILLISECONDS_MAX = 60_000;
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export const ADMINISTRATOR = { user: "admin", password: "a long enough password" };

function findChromium() {
  const places = PATH.split(delimiter).flatMap((folder) => [join(folder, "chromium"), join(folder, "google-chrome")]);
  return CHROMIUM ?? places.find(existsSync) ?? assert.fail("put chromium on PATH, or name it in CHROMIUM");
}

/** The topology's lines for logins, with the administrator's keys as RFC 5802 derives them. */
function loginSettings() {
  const [salt, iterations] = [randomBytes(28), 15000];
  const salted = pbkdf2Sync(ADMINISTRATOR.password, salt, iterations, 32, "sha256");
  const key = (name) => createHmac("sha256", salted).update(name).digest();
  const [stored, server] = [createHash("sha256").update(key("Client Key")).digest(), key("Server Key")];
  const [saltText, ...keys] = [salt, stored, server].map((part) => part.toString("base64"));
  const credential = `SCRAM-SHA-256$${iterations}:${saltText}$${keys.join(":")}`;
  return ["logins = true", `first_administrator = { name = "${ADMINISTRATOR.user}", credential = "${credential}" }`];
}

/** Saves a picture of the page, if SCREENSHOTS names a folder. */
export async function screenshot(page, name) {
  if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
}

/** `flags` go to Chromium. With `logins`, `command` and `run` act as the administrator. */
export async function startConsole({ shards = 3, replicas = 1, logins = false, flags = [] } = {}) {
  const [uri, browser] = await Promise.all([
    startStipple({ shards, replicas, settings: logins ? loginSettings() : [] }),
    // Without a graphics card, WebGL needs the software renderer.
    chromium.launch({ executablePath: findChromium(), args: [...QUIET, "--enable-unsafe-swiftshader", ...flags] }),
  ]);
  const address = uri.slice("mongodb://".length).split(",")[0];
  const origin = `http://${address}`;
  const faults = [];
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    assert.deepEqual(faults.splice(0), []);
  });
  after(() => browser.close());
  stopServersAfterTests();

  /** Runs a command, which must succeed, and gives its reply. */
  async function command(database, body) {
    const headers = { "Content-Type": "application/json" };
    if (logins) headers.Authorization = `Basic ${btoa(`${ADMINISTRATOR.user}:${ADMINISTRATOR.password}`)}`;
    const request = { method: "POST", headers, body: JSON.stringify(body) };
    const response = await fetch(`${origin}/api/v1/databases/${encodeURIComponent(database)}/command`, request);
    const reply = await response.json();
    assert.ok(response.ok && !reply.writeErrors, JSON.stringify(reply));
    return reply;
  }

  /** Runs a subcommand of `stipple` against the cluster. */
  function run(...words) {
    const account = logins ? `${ADMINISTRATOR.user}:${encodeURIComponent(ADMINISTRATOR.password)}@` : "";
    return promisify(execFile)(STIPPLE_BIN, [...words, "--uri", `mongodb://${account}${address}`], { cwd: scratch });
  }

  /** Opens the console at a hash such as `#/map`, in a browser context of its own, to which `options` go. */
  async function open(hash, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
    context.setDefaultTimeout(WAIT_MILLISECONDS_MAX);
    await context.route(
      (url) => url.origin !== origin,
      (route) => {
        faults.push(`an outside request for ${route.request().url()}`);
        return route.abort();
      },
    );
    if (CONSOLE_FROM_DISK) {
      const { headers } = await fetch(origin);
      const policy = { "Content-Security-Policy": headers.get("Content-Security-Policy") ?? "" };
      await context.route(
        (url) => url.origin === origin && !url.pathname.startsWith("/api/"),
        (route, request) => {
          const { pathname } = new URL(request.url());
          return route.fulfill({ path: join(SOURCES, pathname === "/" ? "index.html" : pathname), headers: policy });
        },
      );
    }
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    await page.goto(`${origin}/${hash}`);
    return page;
  }

  await command("admin", { listShards: 1 });
  return { origin, browser, scratch, command, run, open };
}

/** The text of each cell in the body of the table under a locator. */
export async function cells(locator) {
  await locator.locator("tbody tr").first().waitFor();
  return locator.evaluate((element) =>
    [...element.querySelectorAll("tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent)),
  );
}

/** Presses the download button of that name, and gives the file's text. */
export async function download(page, name) {
  const button = page.getByRole("group", { name: "Download" }).getByRole("button", { name, exact: true });
  const [file] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return readFileSync(await file.path(), "utf8");
}

/** Waits for what no locator can wait for. */
export async function until(what, holds) {
  for (const end = Date.now() + WAIT_MILLISECONDS_MAX; !(await holds()); await sleep(20)) {
    assert.ok(Date.now() < end, `gave up waiting until ${what}`);
  }
}

/** Presses the button of that name. */
export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}
