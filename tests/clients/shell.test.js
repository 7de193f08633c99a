// mongosh, with a script and at its prompt.

import assert from "node:assert/strict";
import { test } from "node:test";
import { shell, startStipple, stopServersAfterTests } from "./programs.js";

const stipple = await startStipple();
stopServersAfterTests();

test("an operator's script runs", async () => {
  assert.match(await shell(stipple, ["--quiet", "--file", "scripts/operate.js"]), /^operated$/m);
});

test("the prompt's own commands answer", async () => {
  const typed = [
    "use notes",
    "db.memos.insertOne({})",
    "show dbs",
    "show collections",
    "show logs",
    "show log",
    "db.version()",
  ];
  const shown = await shell(stipple, ["--no-quiet"], `${typed.join("\n")}\n`);
  for (const expected of [/\[mongos\] notes>/, /notes +[\d.]+ \w*B/, /> memos$/m, /startupWarnings/, /> 8\.0\.0$/m]) {
    assert.match(shown, expected);
  }
  assert.doesNotMatch(shown, /Error|Warning:/);
});
