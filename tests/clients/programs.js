// Starts the servers and runs the programs that STIPPLE_BIN and MONGODB_BIN name, and leaves nothing behind.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const { STIPPLE_BIN, MONGODB_BIN, FIRST_PORT = "12300" } = process.env;
const execute = promisify(execFile);
const servers = [];

export const scratch = mkdtempSync(join(tmpdir(), "stipple-clients-"));

/** Registered by each test file after its own clean-up, which still needs the servers. */
export function stopServersAfterTests() {
  after(async () => {
    await Promise.all(servers.map((server) => server.kill("SIGKILL") && once(server, "exit")));
    rmSync(scratch, { recursive: true });
  });
}

process.on("exit", () => {
  for (const server of servers) server.kill("SIGKILL");
});

async function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  const outcome = await Promise.allSettled([once(socket, "connect")]);
  socket.destroy();
  return outcome[0].status === "fulfilled";
}

async function start(program, words, port) {
  if (await isListening(port)) throw new Error(`port ${port} is taken`);
  const server = spawn(program, words, { stdio: ["ignore", "ignore", "inherit"], env: { RUST_LOG: "error" } });
  servers.push(server);
  while (!(await isListening(port))) {
    if (server.exitCode !== null) throw new Error(`${program} did not start`);
    await sleep(50);
  }
  return `127.0.0.1:${port}`;
}

/**
 * A node for each replica. `settings` are lines for the top of its topology, each in place of any for the same key.
 * Gives a connection string with every router, and no database.
 */
export async function startStipple({ shards = 3, replicas = 3, settings = [] } = {}) {
  const [folder, port] = [join(scratch, "stipple"), Number(FIRST_PORT)];
  const shape = ["--shards", `${shards}`, "--replicas", `${replicas}`, "--port", FIRST_PORT];
  await execute(STIPPLE_BIN, ["cluster", "init", folder, ...shape]);
  const topology = join(folder, "cluster.toml");
  const isKept = (line) => !settings.some((setting) => setting.split(" ")[0] === line.split(" ")[0]);
  writeFileSync(topology, [...settings, ...readFileSync(topology, "utf8").split("\n").filter(isKept)].join("\n"));
  const node = (_, place) => start(STIPPLE_BIN, ["node", folder, `n${place + 1}`], port + place);
  return `mongodb://${(await Promise.all(Array.from({ length: replicas }, node))).join(",")}`;
}

/** Kills the node of that name, as a crash would. */
export async function killNode(name) {
  const server = servers.find(({ spawnargs }) => spawnargs.at(-1) === name);
  server.kill("SIGKILL");
  await once(server, "exit");
}

export async function startMongoDB() {
  const [folder, port] = [join(scratch, "mongodb"), Number(FIRST_PORT) + 100];
  mkdirSync(folder);
  const words = ["--dbpath", folder, "--port", `${port}`, "--bind_ip", "127.0.0.1", "--nounixsocket", "--quiet"];
  return `mongodb://${await start(join(MONGODB_BIN, "mongod"), words, port)}`;
}

/** Runs one of MongoDB's tools, which must succeed, and gives what it printed. */
export function tool(name, uri, ...words) {
  return execute(join(MONGODB_BIN, name), ["--uri", uri, ...words], { cwd: scratch });
}

/** Runs mongosh, which must succeed, with `input` typed at its prompt. Gives what it printed. */
export async function shell(uri, words, input = "") {
  const here = (path) => new URL(path, import.meta.url).pathname;
  const env = { HOME: scratch, MONGOSH_GLOBAL_CONFIG_FILE_FOR_TESTING: here("mongosh.conf") };
  const running = execute(process.execPath, [here("node_modules/.bin/mongosh"), uri, ...words], {
    cwd: here("."),
    env,
  });
  running.child.stdin.end(input);
  return (await running).stdout;
}
