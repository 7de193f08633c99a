// Draws a reply of `clusterStatus`.

import { h, table } from "../dom.js";
import { bytes, count, counted, duration } from "../format.js";
import { seriesColour } from "../palette.js";
import { clock, section, state } from "./parts.js";

/**
 * @typedef {{name: string, clientAddress: string, alive: boolean, draining: boolean, silentMillis: number,
 *   freeBytes: number, shortOfDisk: boolean}} Member
 * @typedef {{node: string, state: string, lagEntries: number, storedBytes: number, fault?: string}} Replica
 * @typedef {{name: string, draining: boolean, leader?: string, chunks: number, documents: number, size: number,
 *   replicas: Replica[]}} Group
 * @typedef {{namespace: string, from: string, to: string, chunks: number, phase: string, started: unknown,
 *   milliseconds: number}} Migration
 * @typedef {{nodes: Member[], groups: Group[], migrations: Migration[], migrationsCommitted: number,
 *   migrationsAborted: number, work: string[], balancerEnabled: boolean}} Status
 * @typedef {import("./parts.js").Tone} Tone
 */

/** @type {Record<string, Tone>} */
const REPLICA_TONES = {
  voting: "plain",
  nonVoting: "plain",
  joining: "warning",
  leaving: "warning",
  down: "bad",
  faulted: "bad",
};
/** @type {Record<string, Tone>} */
const PHASE_TONES = { moving: "warning", finishing: "warning", committed: "good", aborted: "bad" };

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} part
 */
function sum(items, part) {
  return items.reduce((total, item) => total + part(item), 0);
}

/** The first group is the config server. */
function shardsOf(/** @type {Status} */ status) {
  return status.groups.slice(1);
}

/** A shard's name, after the colour that it has throughout. */
function shardLabel(/** @type {Status} */ status, /** @type {string} */ name) {
  const place = shardsOf(status).findIndex((shard) => shard.name === name);
  const swatch = h("span", { className: "swatch", style: place < 0 ? {} : { background: seriesColour(place) } });
  return h("span", {}, swatch, name);
}

function health(/** @type {Status} */ { nodes, groups, work }) {
  if (groups.some((group) => !group.leader)) return state("bad", "No leader");
  const isHurt = (/** @type {Replica} */ replica) => REPLICA_TONES[replica.state] === "bad";
  const isDegraded =
    nodes.some((node) => !node.alive || node.shortOfDisk) || groups.some((group) => group.replicas.some(isHurt));
  if (isDegraded) return state("warning", "Degraded");
  return state("good", work.length > 0 ? "Settling" : "Healthy");
}

function summary(/** @type {Status} */ status) {
  const shards = shardsOf(status);
  /** @type {[string, import("../dom.js").Child][]} */
  const figures = [
    ["Cluster", health(status)],
    ["Nodes up", `${status.nodes.filter((node) => node.alive).length} of ${status.nodes.length}`],
    ["Documents", count(sum(shards, (shard) => shard.documents))],
    ["Size as BSON", bytes(sum(shards, (shard) => shard.size))],
    ["Stored by replicas", bytes(sum(shards, (shard) => sum(shard.replicas, (replica) => replica.storedBytes)))],
  ];
  const tiles = figures.map(([name, value]) => h("div", { className: "card" }, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { className: "summary" }, ...tiles);
}

function nodeState(/** @type {Member} */ node) {
  if (!node.alive) return state("bad", `silent for ${duration(node.silentMillis)}`);
  if (node.shortOfDisk) return state("warning", "short of disk");
  return node.draining ? state("warning", "draining") : state("good", "up");
}

function nodeList(/** @type {Status} */ { nodes, groups }) {
  const rows = nodes.map((node) => [
    h("strong", {}, node.name),
    nodeState(node),
    node.clientAddress || "none",
    count(groups.filter((group) => group.replicas.some((replica) => replica.node === node.name)).length),
    count(groups.filter((group) => group.leader === node.name).length),
    node.alive && bytes(node.freeBytes),
  ]);
  const headings = ["Node", "State", "Router", { number: "Replicas" }, { number: "Leads" }, { number: "Free disk" }];
  return section("Nodes", "", table(headings, rows));
}

function replicaChip(/** @type {Group} */ group, /** @type {Replica} */ replica) {
  const leads = replica.node === group.leader;
  const remarks = [
    leads && "leader",
    replica.state !== "voting" && replica.state,
    replica.lagEntries > 0 && `${count(replica.lagEntries)} behind`,
  ];
  const className = `chip ${leads ? "leader" : REPLICA_TONES[replica.state]}`;
  return h("span", { className }, [replica.node, ...remarks.filter(Boolean)].join(" · "));
}

function byNode(/** @type {Replica} */ one, /** @type {Replica} */ other) {
  return one.node.localeCompare(other.node, "en", { numeric: true });
}

function groupList(/** @type {Status} */ status) {
  const chunksMax = Math.max(1, ...status.groups.map((group) => group.chunks));
  const rows = status.groups.map((group, place) => {
    const faults = group.replicas.map(
      ({ node, fault }) => fault && h("p", { className: "bad fault" }, `${node}: ${fault}`),
    );
    const name = h("strong", {}, shardLabel(status, group.name), group.draining && " (draining)");
    const chips = group.replicas.toSorted(byNode).map((replica) => replicaChip(group, replica));
    const replicas = h(
      "div",
      { className: "buttons" },
      ...chips,
      !group.leader && state("bad", "no leader"),
      ...faults,
    );
    if (place === 0) return [name, replicas, "", "", "", ""];
    const share = { width: `${(100 * group.chunks) / chunksMax}%`, background: seriesColour(place - 1) };
    const bar = h("div", { className: "bar" }, h("div", { style: share }));
    return [name, replicas, count(group.chunks), bar, count(group.documents), bytes(group.size)];
  });
  const headings = ["Group", "Replicas", { number: "Chunks" }, "", { number: "Documents" }, { number: "BSON" }];
  return section("Shards", "Lag is in entries of the log", table(headings, rows));
}

function migrationList(/** @type {Status} */ status) {
  const rows = status.migrations.map((migration) => [
    clock(migration.started),
    migration.namespace,
    h("span", {}, shardLabel(status, migration.from), " → ", shardLabel(status, migration.to)),
    state(PHASE_TONES[migration.phase], migration.phase),
    count(migration.chunks),
    duration(migration.milliseconds),
  ]);
  const headings = ["Started", "Collection", "Shards", "Phase", { number: "Chunks" }, { number: "Time" }];
  const outcomes = `${count(status.migrationsCommitted)} committed, ${count(status.migrationsAborted)} aborted`;
  const remark = `${outcomes}. The balancer is ${status.balancerEnabled ? "on" : "off"}`;
  return section("Migrations", remark, rows.length > 0 ? table(headings, rows) : "No chunk has moved lately.");
}

export function overview(/** @type {Status} */ status) {
  const steps = status.work.map((step) => h("li", {}, step));
  return [
    summary(status),
    groupList(status),
    h("div", { className: "pair" }, nodeList(status), migrationList(status)),
    steps.length > 0 && section("In progress", counted(steps.length, "step"), h("ul", {}, ...steps)),
  ];
}
