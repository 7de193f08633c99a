// What the series page asks of the server. Readings are summed up there, so an answer is small whatever the range.

import { aggregate, command } from "../api.js";
import { dateOf, numberOf } from "../format.js";
import { columnsOf } from "../query/columns.js";

/** @typedef {import("../api.js").Collection} Collection */
/** @typedef {import("../api.js").Document} Document */
/** @typedef {{from: number, to: number}} Range Milliseconds since 1970, with both ends included. */
/** @typedef {{start: number, count: number, mean: number, least: number, most: number}} Bin */

export const SENSORS_MAX = 1000;
const SAMPLE_DOCUMENTS = 200;
/** @type {[string, number, number[]][]} Each unit with its milliseconds, and the sizes of its bins. */
const UNITS = [
  ["millisecond", 1, [1, 2, 5, 10, 20, 50, 100, 200, 500]],
  ["second", 1000, [1, 2, 5, 10, 15, 30]],
  ["minute", 60_000, [1, 2, 5, 10, 15, 30]],
  ["hour", 3_600_000, [1, 2, 3, 6, 12]],
  ["day", 86_400_000, [1, 2, 7, 14, 30]],
];

const date = (/** @type {number} */ milliseconds) => ({ $date: { $numberLong: `${milliseconds}` } });

/**
 * The time and meta fields of a time series. For any other collection there are none, and a sample has to tell.
 * @param {Collection} collection
 * @param {AbortSignal} signal
 * @returns {Promise<{timeField?: string, metaField?: string}>}
 */
export async function seriesFields({ database, name }, signal) {
  // A user may read what they cannot list.
  const reply = await command(database, { listCollections: 1, filter: { name } }, signal).catch(() => undefined);
  return reply?.cursor.firstBatch[0]?.options?.timeseries ?? {};
}

/**
 * The first values of the meta field, in order.
 * @param {Collection} collection
 * @param {string} metaField
 * @param {AbortSignal} signal
 */
export async function sensors(collection, metaField, signal) {
  const pipeline = [{ $group: { _id: `$${metaField}` } }, { $sort: { _id: 1 } }, { $limit: SENSORS_MAX + 1 }];
  return (await aggregate(collection, pipeline, signal)).map(({ _id }) => _id);
}

/**
 * The paths that hold dates and those that hold numbers, in a sample of the matches.
 * @param {Collection} collection
 * @param {Document} filter
 * @param {AbortSignal} signal
 */
export async function sampledPaths(collection, filter, signal) {
  const sample = await aggregate(collection, [{ $match: filter }, { $limit: SAMPLE_DOCUMENTS }], signal);
  const columns = [...columnsOf(sample).columns].filter(([path]) => path !== "_id");
  const holding = (/** @type {(value: unknown) => unknown} */ read) =>
    columns.filter(([, values]) => values.some((value) => read(value) !== undefined)).map(([path]) => path);
  return { dates: holding(dateOf), numbers: holding(numberOf) };
}

/**
 * From the first match to the last, if there is one.
 * @param {Collection} collection
 * @param {Document} filter
 * @param {string} time
 * @param {AbortSignal} signal
 * @returns {Promise<Range | undefined>}
 */
export async function extent(collection, filter, time, signal) {
  const pipeline = [
    { $match: { $and: [filter, { [time]: { $type: "date" } }] } },
    { $group: { _id: null, from: { $min: `$${time}` }, to: { $max: `$${time}` } } },
  ];
  const [ends] = await aggregate(collection, pipeline, signal);
  const [from, to] = [dateOf(ends?.from), dateOf(ends?.to)];
  return from && to && { from: from.getTime(), to: to.getTime() };
}

/**
 * The narrowest round bins of which about `countMax` cover the range.
 * @param {Range} range
 * @param {number} countMax
 */
export function binning({ from, to }, countMax) {
  const needed = (to - from) / countMax;
  const all = UNITS.flatMap(([unit, length, sizes]) => sizes.map((size) => ({ unit, size, width: size * length })));
  const days = Math.ceil(needed / 86_400_000);
  return all.find(({ width }) => width >= needed) ?? { unit: "day", size: days, width: days * 86_400_000 };
}

/**
 * The bins that hold a finite value, in order.
 * @param {Collection} collection
 * @param {{filter: Document, time: string, value: string, range: Range, bins: ReturnType<typeof binning>}} wanted
 * @param {AbortSignal} signal
 * @returns {Promise<Bin[]>}
 */
export async function downsample(collection, { filter, time, value, range, bins }, signal) {
  const within = { [time]: { $gte: date(range.from), $lte: date(range.to) } };
  const finite = { [value]: { $gt: { $numberDouble: "-Infinity" }, $lt: { $numberDouble: "Infinity" } } };
  const group = {
    _id: { $dateTrunc: { date: `$${time}`, unit: bins.unit, binSize: bins.size } },
    count: { $sum: 1 },
    mean: { $avg: `$${value}` },
    least: { $min: `$${value}` },
    most: { $max: `$${value}` },
  };
  const pipeline = [{ $match: { $and: [filter, within, finite] } }, { $group: group }, { $sort: { _id: 1 } }];
  return (await aggregate(collection, pipeline, signal)).map((bin) => {
    const [count, mean, least, most] = [bin.count, bin.mean, bin.least, bin.most].map((it) => numberOf(it) ?? NaN);
    return { start: Number(dateOf(bin._id)), count, mean, least, most };
  });
}
