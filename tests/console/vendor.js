// Renews the console's `vendor` folder from the packages that package.json pins, so that building Stipple needs no
// Node.js. With `--check` it changes nothing, and fails if the folder differs from what it would write.

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const here = new URL(".", import.meta.url);
const folder = new URL("../../crates/web/console/vendor/", here);
const read = (/** @type {string} */ path) => readFileSync(new URL(`node_modules/${path}`, here), "utf8");

/** One minified module that exports what `contents` does. */
function bundle(/** @type {string} */ contents) {
  const stdin = { contents, resolveDir: here.pathname };
  return buildSync({ stdin, bundle: true, minify: true, format: "esm", write: false }).outputFiles[0].text;
}

function licence(/** @type {string} */ name) {
  return `${name} ${JSON.parse(read(`${name}/package.json`)).version}\n\n${read(`${name}/LICENSE`).trim()}\n`;
}

const files = {
  "three.js": bundle('export * from "three"; export * from "three/addons/controls/OrbitControls.js";'),
  "leaflet.js": bundle('export * from "leaflet/dist/leaflet-src.esm.js";'),
  "leaflet.css": read("leaflet/dist/leaflet.css"),
  "uplot.js": bundle('export { default } from "uplot";'),
  "uplot.css": read("uplot/dist/uPlot.min.css"),
  "topojson.js": bundle('export { feature } from "topojson-client";'),
  "countries.json": read("world-atlas/countries-110m.json"),
  "LICENSES.txt": [
    ...["three", "leaflet", "uplot", "topojson-client", "world-atlas"].map(licence),
    "The outlines in countries.json are Natural Earth's, which are in the public domain.\n",
  ].join(`\n${"-".repeat(80)}\n\n`),
};

for (const [name, text] of Object.entries(files)) {
  const [file, content] = [new URL(name, folder), text.replaceAll("\r\n", "\n")];
  if (!process.argv.includes("--check")) writeFileSync(file, content);
  else if (readFileSync(file, "utf8") !== content) throw new Error(`vendor/${name} is stale: run "npm run vendor"`);
}
